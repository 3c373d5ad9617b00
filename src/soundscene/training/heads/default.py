"""The best head that can be had here."""

import logging
from collections.abc import Mapping
from typing import Any

from soundscene.encoders import EncoderUnavailable, load_encoder
from soundscene.systems import HeadSystem, load_system

log = logging.getLogger(__name__)

DEFAULT, WITHOUT_DOWNLOAD = "pretrained", "statistics"


def default_head(settings: Mapping[str, Any] | None = None) -> HeadSystem:
    system = load_system(DEFAULT, settings)
    assert isinstance(system, HeadSystem)
    try:
        for encoder in system.head.encoders:
            load_encoder(encoder)
    except EncoderUnavailable as error:
        log.warning("%s Using `%s` instead, which is less accurate.", error, WITHOUT_DOWNLOAD)
        system = load_system(WITHOUT_DOWNLOAD, settings)
        assert isinstance(system, HeadSystem)
    return system
