"""A token budget and its three thresholds."""

from typing import NamedTuple

_WARNING_PERCENT = 70
_WRAP_UP_PERCENT = 90
_BYTES_PER_TOKEN = 4


class Budget(NamedTuple):
    limit: int | None = None
    used: int = 0
    wrapped_up: bool = False
    """A round has had the wrap-up order."""

    def _reached(self, percent: int) -> bool:
        return self.limit is not None and self.used * 100 >= self.limit * percent

    @property
    def running_low(self) -> bool:
        return self._reached(_WARNING_PERCENT)

    @property
    def orders_wrap_up(self) -> bool:
        return self._reached(_WRAP_UP_PERCENT)

    @property
    def spent(self) -> bool:
        return self._reached(100) and self.wrapped_up

    @property
    def call_cap(self) -> int | None:
        """What one call may spend: the rest and half the budget again, so that no runaway call doubles it."""
        if self.limit is None:
            return None
        rest_and_a_half = self.limit * 3 // 2 - self.used
        enough_to_wrap_up = self.limit // 4
        return max(rest_and_a_half, enough_to_wrap_up, 1)

    def after_call(self, tokens: int, had_wrap_up_order: bool) -> "Budget":
        return self._replace(used=self.used + tokens, wrapped_up=self.wrapped_up or had_wrap_up_order)


def estimate_tokens(*texts: str) -> int:
    """For an agent that reports no usage."""
    size = sum(len(text.encode(errors="replace")) for text in texts)
    return max(1, size // _BYTES_PER_TOKEN)
