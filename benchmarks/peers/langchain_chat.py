"""LangChain's way to fit a chat. It stands apart so that its process imports no other peer."""

from collections.abc import Callable

import tiktoken
from langchain_core.messages import BaseMessage, trim_messages
from langchain_core.prompts import ChatPromptTemplate, MessagesPlaceholder

from data.jobs import RULES, Call

ENCODING = tiktoken.get_encoding("o200k_base")
CHAT = ChatPromptTemplate(
    [("system", "{rules}"), MessagesPlaceholder("history"), ("user", "{question}")]
)
# Three tokens and the role frame a message, and three open the reply.
FRAME, REPLY = 4, 3


def count(text: str) -> int:
    return len(ENCODING.encode_ordinary(text))


def langchain(call: Call, room: int, *, whole_lists: bool) -> Callable[[], int]:
    def one(message: BaseMessage) -> int:
        return FRAME + count(str(message.content))

    def many(messages: list[BaseMessage]) -> int:
        return sum(map(one, messages))

    def work() -> int:
        messages = CHAT.invoke({"rules": RULES, **call}).to_messages()
        kept = trim_messages(
            messages,
            max_tokens=room - REPLY,
            token_counter=many if whole_lists else one,
            include_system=True,
            start_on="human",
        )
        # Counting what it kept is no part of its job.
        return room if len(kept) > 2 else 0

    return work
