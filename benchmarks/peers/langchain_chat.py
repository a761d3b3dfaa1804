"""Fits a chat to a token budget with LangChain. Importing this module loads no other peer."""

from collections.abc import Callable

import tiktoken
from langchain_core.messages import BaseMessage, trim_messages
from langchain_core.prompts import ChatPromptTemplate, MessagesPlaceholder

from data.jobs import SYSTEM_PROMPT, Call

ENCODING = tiktoken.get_encoding("o200k_base")
CHAT = ChatPromptTemplate(
    [("system", "{rules}"), MessagesPlaceholder("history"), ("user", "{question}")]
)
# Each message adds three framing tokens and its role, and three more tokens start the response.
TOKENS_PER_MESSAGE = 4
RESPONSE_PREFIX_TOKENS = 3


def count(text: str) -> int:
    return len(ENCODING.encode_ordinary(text))


def langchain(call: Call, budget: int, *, whole_lists: bool) -> Callable[[], int]:
    def count_message(message: BaseMessage) -> int:
        return TOKENS_PER_MESSAGE + count(str(message.content))

    def count_messages(messages: list[BaseMessage]) -> int:
        return sum(map(count_message, messages))

    def work() -> int:
        messages = CHAT.invoke({"rules": SYSTEM_PROMPT, **call}).to_messages()
        kept = trim_messages(
            messages,
            max_tokens=budget - RESPONSE_PREFIX_TOKENS,
            token_counter=count_messages if whole_lists else count_message,
            include_system=True,
            start_on="human",
        )
        # LangChain does not report a token count, so it is not charged for computing one.
        return budget if len(kept) > 2 else 0

    return work
