"""The functor from processes to quantum channels, whose circuits need no post-selection."""

from functorial.quantum.channel.functor import ChannelFunctor

__all__ = ["ChannelFunctor"]
