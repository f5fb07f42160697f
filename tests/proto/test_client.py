import socket
import threading
from contextlib import closing, suppress

from evadebench_proto import client


def test_a_forwarded_port_with_no_bench_behind_it_is_no_wrong_key(keys):
    with socket.create_server(("127.0.0.1", 0)) as tunnel:
        tunnel.settimeout(0.01)
        scene = client.Client("scene", f"127.0.0.1:{tunnel.getsockname()[1]}", keys)
        closed = []

        def close_each():
            while len(closed) < 4 * client.FAILED_HANDSHAKES:
                with suppress(TimeoutError):
                    tunnel.accept()[0].close()
                    closed.append(True)
            tunnel.close()

        closing_thread = threading.Thread(target=close_each, daemon=True)
        closing_thread.start()
        with closing(scene):
            while closing_thread.is_alive():
                assert scene.receive() is None
        assert not scene.connected
