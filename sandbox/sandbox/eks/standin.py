"""The API server of a workload cluster, as far as the sandbox stands in for it: TLS on a loopback port of its own."""

import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from ..region import LOCK, Region, handles
from ..wire import AwsError, Json
from . import certificates, kubernetes, tokens
from .objects import place_of
from .state import Cluster, cluster_of

#: How often a door looks whether it has been closed, and a watch whether there is news.
CLOSING_POLL = 2.0
WATCH_POLL = 0.1


class Door(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, region: Region, cluster: Cluster) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.region, self.cluster, self.context = region, cluster, certificates.server_context()

    def run(self) -> None:
        with self:
            self.serve_forever(CLOSING_POLL)

    def finish_request(self, request: Any, client_address: Any) -> None:
        """The handshake is in the connection's own thread, so that a silent client holds nobody up."""
        # Tests kill clients on purpose.
        with suppress(OSError), self.context.wrap_socket(request, server_side=True) as secured:
            super().finish_request(secured, client_address)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Door

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def serve(self) -> None:
        region, cluster, parts = self.server.region, self.server.cluster, urlsplit(self.path)
        path, query = unquote(parts.path).rstrip("/"), dict(parse_qsl(parts.query))
        body, failure = self.rfile.read(int(self.headers.get("Content-Length", 0))), None
        is_watch = self.command == "GET" and query.get("watch") in ("true", "1")
        with LOCK:
            if not tokens.is_reachable(region, cluster):
                self.close_connection = True
                return
            try:
                self.check_access()
                if is_watch and "sendInitialEvents" in query:
                    raise AwsError("Invalid", "sendInitialEvents is forbidden: list first, then watch", 422)
                status, reply = (200, self.read(path, query)) if self.command == "GET" else self.write(path, body)
            except AwsError as error:
                status, reply, failure = error.status, kubernetes.status(error), error
            tokens.log(region, f"{self.command} {path or '/'}", self.command != "GET", failure)
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        if is_watch and "items" in reply:
            return self.watch(path, query, reply)
        content = json.dumps(reply).encode()
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_PUT = do_POST = do_PATCH = do_DELETE = serve

    def check_access(self) -> None:
        scheme, _, token = self.headers.get("Authorization", "").partition(" ")
        user = tokens.authenticate(self.server.region, self.server.cluster, token if scheme == "Bearer" else "")
        if tokens.MASTERS not in user["groups"]:
            raise AwsError("Forbidden", f'User "{user["username"]}" is not an administrator of the cluster', 403)

    def read(self, path: str, query: dict[str, str]) -> Json:
        cluster = self.server.cluster
        return kubernetes.discovery(path, cluster.row["version"]) or kubernetes.read(cluster.store, path, query)

    def write(self, path: str, body: bytes) -> tuple[int, Json]:
        region, cluster = self.server.region, self.server.cluster
        path, item = kubernetes.change(cluster.store, self.command, path, self.headers.get_content_type(), body)
        params = {"cluster": cluster.name, "put": {path: item}}
        put_objects(region, params)
        if region.writes is not None:
            region.writes.append({"call": "workload:PutObjects", "params": params})
        if item is None:
            return 200, {"kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Success"}
        return 201 if self.command == "POST" else 200, cluster.store.objects[path]

    def watch(self, path: str, query: dict[str, str], listed: Json) -> None:
        """Core Cluster API watches Nodes. The end of the connection is the end of the stream."""
        self.send_header("Connection", "close")
        self.end_headers()
        store, place, is_selected = self.server.cluster.store, place_of(path), kubernetes.selection(query)
        since, deadline = int(query.get("resourceVersion", 0)), time.monotonic() + int(query.get("timeoutSeconds", 300))
        events = [] if since else [{"type": "ADDED", "object": it} for it in listed["items"]]
        seen = (since or int(listed["metadata"]["resourceVersion"])) - 1
        while time.monotonic() < deadline and tokens.is_reachable(self.server.region, self.server.cluster):
            for event in (it for it in events if place.holds(it["object"]) and is_selected(it["object"])):
                self.wfile.write(json.dumps(event).encode() + b"\n")
            time.sleep(WATCH_POLL)
            with LOCK:
                events = store.events[seen:]
            seen += len(events)


def url(region: Region, cluster: Cluster) -> str:
    """Opens the door, if it is not open yet."""
    if cluster.door is None:
        cluster.door = Door(region, cluster)
        threading.Thread(target=cluster.door.run, daemon=True).start()
    return f"https://127.0.0.1:{cluster.door.server_address[1]}"


def close(cluster: Cluster) -> None:
    if cluster.door:
        threading.Thread(target=cluster.door.shutdown, daemon=True).start()


@handles("workload", "GetObjects")
def get_objects(region: Region, params: Json) -> Json:
    return dict(sorted(cluster_of(region, {"name": params["cluster"]}).store.objects.items()))


@handles("workload", "PutObjects")
def put_objects(region: Region, params: Json) -> Json:
    """Replaces or, with None, removes each object, whatever its resource version."""
    store = cluster_of(region, {"name": params["cluster"]}).store
    if collections := [path for path in params["put"] if not place_of(path).name]:
        raise AwsError("BadRequest", f"{collections[0]} is not the path of an object")
    for path, item in params["put"].items():
        if item is None:
            store.remove(path)
        else:
            store.put(path, item)
    return get_objects(region, params)
