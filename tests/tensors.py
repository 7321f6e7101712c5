"""A stand-in for PyTorch's bfloat16 type, which offers what we use of it."""

from types import SimpleNamespace


class _Bfloat16:
    def __str__(self):
        return "torch.bfloat16"


BFLOAT16 = _Bfloat16()


def finfo(dtype):
    return SimpleNamespace(eps=2.0**-7, tiny=2.0**-126, max=255 * 2.0**120)
