//! The run-time choice of instruction set.

use fearless_simd::{Fallback, Level, Simd};

/// An instruction set that this processor has.
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs, reason = "the variants are the instruction sets")]
pub enum Isa {
    #[cfg(target_arch = "x86_64")]
    Avx512(fearless_simd::Avx512),
    #[cfg(target_arch = "x86_64")]
    Avx2(fearless_simd::Avx2),
    #[cfg(target_arch = "aarch64")]
    Neon(fearless_simd::Neon),
    Scalar(Fallback),
}

impl Isa {
    /// Every instruction set that this processor has, fastest first.
    pub fn available() -> Vec<Isa> {
        #[allow(unused_variables, reason = "some targets have only the scalar set")]
        let level = Level::new();
        [
            #[cfg(target_arch = "x86_64")]
            level.as_avx512().map(Isa::Avx512),
            #[cfg(target_arch = "x86_64")]
            level.as_avx2().map(Isa::Avx2),
            #[cfg(target_arch = "aarch64")]
            level.as_neon().map(Isa::Neon),
            Some(Isa::Scalar(Fallback::new())),
        ]
        .into_iter()
        .flatten()
        .collect()
    }

    /// The fastest instruction set that this processor has.
    pub fn best() -> Isa {
        Isa::available()[0]
    }

    /// `avx512`, `avx2`, `neon` or `scalar`.
    pub fn name(self) -> &'static str {
        match self {
            #[cfg(target_arch = "x86_64")]
            Isa::Avx512(_) => "avx512",
            #[cfg(target_arch = "x86_64")]
            Isa::Avx2(_) => "avx2",
            #[cfg(target_arch = "aarch64")]
            Isa::Neon(_) => "neon",
            Isa::Scalar(_) => "scalar",
        }
    }
}

/// Runs `body` as a function of its own, compiled for the instruction set of `simd`.
///
/// Mark the closure `#[inline(always)]`. Splitting a long kernel this way keeps compile times and spills down.
#[inline(never)]
pub fn outline<S: Simd, R>(simd: S, body: impl FnOnce() -> R) -> R {
    simd.vectorize(body)
}

/// Evaluates `$body` with `$simd` bound to the token of the instruction set `$isa`, compiled for that set.
/// After `else` comes what runs in its place where there are no vector instructions.
#[macro_export]
macro_rules! dispatch {
    ($isa:expr, $simd:ident => $body:expr) => {
        $crate::dispatch!($isa, $simd => $body, else $crate::outlined!($simd, $body))
    };
    ($isa:expr, $simd:ident => $body:expr, else $scalar:expr) => {
        match $isa {
            #[cfg(target_arch = "x86_64")]
            $crate::Isa::Avx512($simd) => $crate::outlined!($simd, $body),
            #[cfg(target_arch = "x86_64")]
            $crate::Isa::Avx2($simd) => $crate::outlined!($simd, $body),
            #[cfg(target_arch = "aarch64")]
            $crate::Isa::Neon($simd) => $crate::outlined!($simd, $body),
            $crate::Isa::Scalar($simd) => $scalar,
        }
    };
}

/// Evaluates `$body` through [`outline`].
#[macro_export]
macro_rules! outlined {
    ($simd:expr, $body:expr) => {
        $crate::outline(
            $simd,
            #[inline(always)]
            || $body,
        )
    };
}
