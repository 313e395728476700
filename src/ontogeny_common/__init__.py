"""Infrastructure of both networks: settings, images, bags, model files and node base classes."""

from typing import TYPE_CHECKING

from ontogeny_common.runtime.lazy_exports import create_lazy_getattr

if TYPE_CHECKING:
    from ontogeny_common.bags import Bag as Bag
    from ontogeny_common.bags import BagWriter as BagWriter
    from ontogeny_common.errors import InvalidInputError as InvalidInputError
    from ontogeny_common.errors import OntogenyError as OntogenyError
    from ontogeny_common.modelfile import CorruptModelError as CorruptModelError
    from ontogeny_common.modelfile import ModelFile as ModelFile
    from ontogeny_common.models import load_model as load_model
    from ontogeny_common.models import open_model as open_model

_MODULES_BY_NAME = {
    "Bag": "bags",
    "BagWriter": "bags",
    "CorruptModelError": "modelfile",
    "InvalidInputError": "errors",
    "ModelFile": "modelfile",
    "OntogenyError": "errors",
    "load_model": "models",
    "open_model": "models",
}
__all__ = list(_MODULES_BY_NAME)
__getattr__ = create_lazy_getattr(__name__, _MODULES_BY_NAME)
