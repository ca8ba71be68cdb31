"""The server's limits, and when it needs a token."""

import dataclasses
import ipaddress
import re

from skipflow_tf.errors import SkipFlowError

DEFAULT_NAME = "skipflow"
_JSON_MEGABYTES = 32  # JSON is parsed in one go, during which no other request moves.
_SHORTEST_TOKEN = 16


@dataclasses.dataclass(frozen=True)
class Limits:
    essays: int = 10_000
    megabytes: int = 100
    queue: int = 64
    slowest_rate: int = 4000  # In bytes a second, which a dial-up line manages.
    grace_seconds: float = 30  # How far a client may fall behind that.
    reading_seconds: float = 300

    def megabytes_for(self, path: str) -> int:
        holds_files = path.startswith(("/read", "/sheet", "/gradebook", "/markbook"))
        return self.megabytes if holds_files else min(self.megabytes, _JSON_MEGABYTES)


def is_loopback(host: str) -> bool:
    """By its spelling alone, since any site can point a name of its own at 127.0.0.1."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def check_token(host: str, token: str | None) -> None:
    if token is None and not is_loopback(host):
        raise SkipFlowError(
            f"--host={host} lets other machines in, so it needs a token. "
            f"Set SKIPFLOW_TOKEN to a secret of {_SHORTEST_TOKEN} characters or more."
        )
    if token is not None and not re.fullmatch(rf"[!-~]{{{_SHORTEST_TOKEN},}}", token):
        raise SkipFlowError(
            f"SKIPFLOW_TOKEN needs {_SHORTEST_TOKEN} characters or more: ASCII, with no spaces."
        )
