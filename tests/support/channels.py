"""An in-memory replacement for an execnet channel."""


class FakeChannel:
    """Deliver each message to the peer's callback. While paused, queue the messages."""

    def __init__(self):
        self.peer = self.callback = None
        self.is_paused = self._is_closed = False
        self._queued_messages = []

    def setcallback(self, callback, endmarker):
        self.callback = callback

    def send(self, item):
        if self._is_closed:
            raise OSError("closed")
        self._queued_messages.append(item)
        if not self.is_paused:
            self.resume_delivery()

    def resume_delivery(self):
        self.is_paused = False
        while self._queued_messages:
            self.peer.callback(self._queued_messages.pop(0))

    def close(self):
        for channel in (self, self.peer):
            channel._is_closed = True
            channel.callback(None)


def create_channel_pair():
    first, second = FakeChannel(), FakeChannel()
    first.peer, second.peer = second, first
    return first, second
