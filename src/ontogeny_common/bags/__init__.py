"""Reading and writing bags, with no ROS."""

from typing import TYPE_CHECKING

from ontogeny_common.runtime.lazy_exports import create_lazy_getattr

if TYPE_CHECKING:
    from ontogeny_common.bags.reader import Bag as Bag
    from ontogeny_common.bags.reader import BagMessage as BagMessage
    from ontogeny_common.bags.reader import is_bag as is_bag
    from ontogeny_common.bags.storage import BagTopic as BagTopic
    from ontogeny_common.bags.writer import BagWriter as BagWriter

_MODULES_BY_NAME = {
    "Bag": "reader",
    "BagMessage": "reader",
    "BagTopic": "storage",
    "BagWriter": "writer",
    "is_bag": "reader",
}
__all__ = list(_MODULES_BY_NAME)
__getattr__ = create_lazy_getattr(__name__, _MODULES_BY_NAME)
