"""The three ways in which a client may talk to a model. None is translated into another."""

from soulsite.connect.proxy.protocols.chat_completions import ChatCompletions
from soulsite.connect.proxy.protocols.messages import Messages
from soulsite.connect.proxy.protocols.responses import Responses

PROTOCOLS = {one.route: one for one in (ChatCompletions(), Responses(), Messages())}
