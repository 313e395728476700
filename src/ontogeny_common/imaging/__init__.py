"""Image files, pixel formats and the conversion libraries behind `ontogeny_common.images`."""
