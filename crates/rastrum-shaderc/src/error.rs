//! Errors, with their place in the user's file.

use std::error::Error;

use naga::Span;
use rastrum_ir::ShaderError;

/// Valid WGSL that this compiler cannot take.
pub(crate) struct Fault {
    /// Where it is, and then the calls that lead there.
    pub spans: Vec<Span>,
    pub message: String,
}

impl Fault {
    pub fn new(span: Span, message: impl Into<String>) -> Fault {
        Fault { spans: vec![span], message: message.into() }
    }

    pub fn unsupported(span: Span, what: &str) -> Fault {
        Fault::new(span, format!("{what} is not supported"))
    }

    /// naga keeps no span for an entry point, so this points to its first expression or statement.
    pub fn in_function(function: &naga::Function, message: &str) -> Fault {
        let expressions = function.expressions.iter().map(|(handle, _)| function.expressions.get_span(handle));
        let spans = expressions.chain(function.body.span_iter().map(|(_, span)| *span)).collect();
        Fault { spans, message: message.to_owned() }
    }
}

/// The user's text, and the same with the library after it.
pub(crate) struct Sources<'a> {
    pub name: &'a str,
    pub text: &'a str,
    pub whole: &'a str,
}

impl Sources<'_> {
    pub fn parse_error(&self, error: &naga::front::wgsl::ParseError) -> ShaderError {
        let mut message = error.message().to_owned();
        let in_library = |span: Span| span.to_range().is_some_and(|range| range.start > self.text.len());
        if error.labels().all(|(span, _)| in_library(span)) && message.starts_with("expected") {
            message = "the file ends in the middle of a declaration; is a closing bracket missing?".to_owned();
        }
        error.notes().for_each(|note| message += &format!(" ({note})"));
        self.locate(error.labels().map(|(span, _)| span), message)
    }

    pub fn validation_error(&self, error: &naga::WithSpan<naga::valid::ValidationError>) -> ShaderError {
        let causes = std::iter::successors(Some(error.as_inner() as &dyn Error), |&cause| cause.source());
        let message = causes.map(ToString::to_string).collect::<Vec<_>>().join(": ");
        let outermost_first: Vec<Span> = error.spans().map(|(span, _)| *span).collect();
        self.locate(outermost_first.into_iter().rev(), message)
    }

    pub fn fault(&self, fault: &Fault) -> ShaderError {
        self.locate(fault.spans.iter().copied(), fault.message.clone())
    }

    /// Points to the first span that is in the user's text, or else to its end.
    fn locate(&self, spans: impl Iterator<Item = Span>, message: String) -> ShaderError {
        let mut starts = spans.filter_map(Span::to_range).map(|range| range.start);
        let offset = starts.find(|&start| start <= self.text.len()).unwrap_or(self.text.trim_end().len());
        ShaderError::at(self.name, self.whole, offset, message)
    }
}
