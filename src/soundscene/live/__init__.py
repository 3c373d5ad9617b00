"""Name the scene as the audio arrives."""

from soundscene.live.listener import Listener, Moment
from soundscene.live.listening import listen

__all__ = ["Listener", "Moment", "listen"]
