"""Messages from the process that runs tests to the one that reports them."""

import threading
from collections.abc import Callable
from typing import Any

import pytest

_CHANNEL = "familywise_channel"


class Messages:
    """Calls a handler in the controller: directly, or from an xdist worker over a channel.

    Arguments and answers hold built-in types only. Handlers run one at a time, but on any
    thread. A worker's message is handled before any report that the worker sends after it.
    """

    def __init__(self, config: pytest.Config):
        self._channel = getattr(config, "workerinput", {}).get(_CHANNEL)
        self._handlers: dict[str, Callable[..., Any]] = {}
        self._lock = threading.RLock()

    def listen(self, name: str, handler: Callable[..., Any]) -> None:
        self._handlers[name] = handler

    def send(self, name: str, *arguments: object, wait: bool = False) -> Any:
        """With `wait`, returns the handler's answer."""
        with self._lock:
            if self._channel is None:
                return self._handlers[name](*arguments)
            self._channel.send((name, arguments, wait))
            return self._channel.receive() if wait else None

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        channel = node.workerinput[_CHANNEL] = node.gateway.newchannel()

        def receive(message: tuple[str, tuple[object, ...], bool]) -> None:
            name, arguments, wait = message
            answer = self.send(name, *arguments)
            if wait:
                channel.send(answer)

        channel.setcallback(receive)


MESSAGES = pytest.StashKey[Messages]()
