"""Post a model, get a PNG:  curl --data-binary @model.glb http://127.0.0.1:8000 -o model.png

It follows docs/untrusted-input.md. The model is given as bytes, so it opens no file. The size of an upload, the time and
memory of each job and the number of jobs at once are all bounded, so the service's own memory is bounded too.
"""

import threading
import time
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import rastrum

MAX_UPLOAD_BYTES = 64 << 20
MAX_JOB_COUNT = 4
TIMEOUT_SECONDS = 10
LIMIT: dict[str, float | str] = {"memory": "512M", "triangles": 20e6}
SIZE = (256, 256)

job_slots = threading.BoundedSemaphore(MAX_JOB_COUNT)


def render_thumbnail(model: bytes) -> bytes:
    """Returns a PNG. The timeout and the memory limit apply once to loading and once to rendering."""
    scene = rastrum.load(model, timeout=TIMEOUT_SECONDS, limit=LIMIT)
    return rastrum.render(scene, rastrum.Camera.orbit(scene, size=SIZE), timeout=TIMEOUT_SECONDS, limit=LIMIT).png()


class Thumbnails(BaseHTTPRequestHandler):
    timeout = TIMEOUT_SECONDS
    """For each read from the connection and each write to it."""

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")
        if not (length.isdecimal() and int(length) <= MAX_UPLOAD_BYTES):
            return self.send_error(HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
        if not job_slots.acquire(timeout=TIMEOUT_SECONDS):
            return self.send_error(HTTPStatus.SERVICE_UNAVAILABLE)
        try:
            picture = render_thumbnail(self.read_upload(int(length)))
        except (MemoryError, TimeoutError) as error:
            return self.send_error(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, explain=str(error))
        except (rastrum.LoadError, rastrum.RenderError) as error:
            return self.send_error(HTTPStatus.UNPROCESSABLE_ENTITY, explain=str(error))
        finally:
            job_slots.release()
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", "image/png")
        self.end_headers()
        self.wfile.write(picture)

    def read_upload(self, length: int) -> bytes:
        """Reads the body within the timeout, so that a slow client cannot keep a job slot."""
        deadline = time.monotonic() + TIMEOUT_SECONDS
        body = bytearray()
        while len(body) < length and (block := self.rfile.read1(length - len(body))):
            if time.monotonic() > deadline:
                raise TimeoutError(f"the upload took longer than {TIMEOUT_SECONDS} s")
            body += block
        return bytes(body)


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", 8000), Thumbnails).serve_forever()
