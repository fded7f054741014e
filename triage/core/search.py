"""`bytes.find`, `rfind`, `count` and `in` for long texts, with the processor's vector instructions.

Each takes the text first, and then the method's arguments. They are two to ten times as fast.
"""

from collections.abc import Callable

import stringzilla

contains: Callable[[bytes, bytes], bool] = stringzilla.contains
count: Callable[..., int] = stringzilla.count
find: Callable[..., int] = stringzilla.find
rfind: Callable[..., int] = stringzilla.rfind
