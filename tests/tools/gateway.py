#!/usr/bin/env python3
"""Usage: gateway.py BACKEND PORT_FILE MANNER [CERTIFICATE]

What sites put before a server, on loopback. MANNER is one of
  auth=VALUE  wants that Authorization header, and repeats a wrong one in its refusal
  flaky       cuts the first reply of samples in half, and then answers 503 once
  dying       cuts every reply of samples in half
  silent      never answers
  mimir       wants the tenant "team" or "other", of which the second has no data, and refuses over 32 days at once
  partial     says that each reply of samples is partial, as a VictoriaMetrics cluster does
  warning     says so as Thanos does
"""
import http.server
import os
import ssl
import sys
import time
import urllib.parse
import urllib.request

REMARKS = {"partial": b'"isPartial":true,', "warning": b'"warnings":["a store did not answer"],'}
backend, port_file, manner, *certificate = sys.argv[1:]
faults = ["cut", "busy"] if manner == "flaky" else []
opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Gateway(http.server.BaseHTTPRequestHandler):
    def answer(self, status, body, sent_share=1.0):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: int(len(body) * sent_share)])

    def do_POST(self):
        form = self.rfile.read(int(self.headers.get("Content-Length", 0))) or None
        given = self.headers.get("Authorization", "")
        if manner == "silent":
            time.sleep(60)
        if manner.startswith("auth=") and given != manner[len("auth=") :]:
            return self.answer(401, f"refused: {given}".encode())
        if manner == "mimir" and self.refuses_as_mimir(form):
            return None
        is_large = b"rocm_utilization" in (form or b"")
        fault = "cut" if is_large and manner == "dying" else faults.pop(0) if is_large and faults else None
        if fault == "busy":
            return self.answer(503, b"")
        reply = opener.open(backend + self.path, form).read()
        self.answer(200, b"{" + (REMARKS.get(manner, b"") if is_large else b"") + reply[1:], 0.5 if fault else 1)

    def refuses_as_mimir(self, form):
        asked = dict(urllib.parse.parse_qsl(form.decode() if form else urllib.parse.urlsplit(self.path).query))
        tenant = self.headers.get("X-Scope-OrgID")
        if not tenant:
            self.answer(401, b"no org id")
        elif float(asked.get("end", 0)) - float(asked.get("start", 0)) > 32 * 86400:
            self.answer(400, b'{"status":"error","errorType":"bad_data","error":"too long (err-mimir-max-total-query-length)"}')
        elif tenant != "team":
            self.answer(200, b'{"status":"success","data":[]}')
        else:
            return False
        return True

    do_GET = do_POST

    def log_message(self, *_):
        pass


server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Gateway)
if certificate:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate[0])
    server.socket = context.wrap_socket(server.socket, server_side=True)
with open(port_file + ".new", "w") as out:
    out.write(str(server.server_port))
os.rename(port_file + ".new", port_file)
server.serve_forever()
