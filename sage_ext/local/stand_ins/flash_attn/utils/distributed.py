from typing import NoReturn


def all_gather(*_: object) -> NoReturn:
    raise NotImplementedError("ring attention needs the real flash-attn")
