"""Frozen graphs from a window to vectors: pretrained, the weightless statistics, or a user's."""

from soundscene.encoders.catalogue import EncoderUnavailable, load_encoder
from soundscene.encoders.encoder import EMBEDDING, Encoder

__all__ = ["EMBEDDING", "Encoder", "EncoderUnavailable", "load_encoder"]
