"""Frozen graphs from a window to vectors: pretrained, the weightless statistics, or a user's."""

from soundscene.encoders.catalogue import EncoderUnavailable, load_encoder, tag_names
from soundscene.encoders.encoder import EMBEDDING, TAGS, Encoder

__all__ = ["EMBEDDING", "TAGS", "Encoder", "EncoderUnavailable", "load_encoder", "tag_names"]
