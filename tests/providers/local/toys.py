"""Tiny models whose output can be foretold, and a Hub on loopback that serves them."""

import hashlib
import json
import shutil
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

# A token's vector is its row here, whatever is around it.
TABLE = np.random.default_rng(0).normal(size=(51_000, 8)).astype(np.float32)
COMMIT = "c" * 40


def write_toy(folder, tokenizer, files=None, *, apart=False, output="last_hidden_state", takes=()):
    """`files` are JSON files by their paths. With `apart`, the table is in model.onnx_data."""
    (folder / "onnx").mkdir(parents=True)
    shutil.copy(tokenizer, folder / "tokenizer.json")
    for name, content in {"config.json": {}, **(files or {})}.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(json.dumps(content))
    graph = helper.make_graph(
        [helper.make_node("Gather", ["table", "input_ids"], [output])],
        "toy",
        [
            helper.make_tensor_value_info(name, TensorProto.INT64, [1, "tokens"])
            for name in ("input_ids", *takes)
        ],
        [helper.make_tensor_value_info(output, TensorProto.FLOAT, [1, "tokens", 8])],
        [numpy_helper.from_array(TABLE, "table")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    onnx.save(
        model, folder / "onnx/model.onnx", save_as_external_data=apart, location="model.onnx_data"
    )
    return folder


@contextmanager
def hub_serving(folder):
    """Yields its address, and the names of the files that it is asked to send."""
    sent = []

    class Hub(BaseHTTPRequestHandler):
        def answer(self):
            if "/some/toy/" not in self.path:
                self.send_error(404)
                return
            name = self.path.partition("/resolve/")[2].partition("/")[2]
            files = [str(f.relative_to(folder)) for f in folder.rglob("*") if f.is_file()]
            listing = [{"type": "file", "path": f, "size": 1, "oid": "0"} for f in files]
            body = (folder / name).read_bytes() if name else json.dumps(listing).encode()
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("ETag", hashlib.sha256(body).hexdigest())
            self.send_header("X-Repo-Commit", COMMIT)
            self.end_headers()
            if self.command == "GET":
                sent.append(name)
                self.wfile.write(body)

        do_GET = do_HEAD = answer  # noqa: N815

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", sent
        server.shutdown()
