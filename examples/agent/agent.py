"""A support agent with two tools. Run it with OPENAI_API_KEY set."""

import cuecard

ORDERS = {"A-1742": {"item": "kettle", "price": 89.9, "status": "damaged in transit"}}


def find_order(order_id: str) -> dict[str, object]:
    """Looks up an order by its ID."""
    return ORDERS[order_id]


def refund(order_id: str, amount: float) -> str:
    """Refunds an order, in US dollars."""
    return f"${amount:.2f} is on its way for {order_id}"


rules = "You are a support agent. Look an order up before you refund it."
prompt = cuecard.build("agent", model="openai/gpt-5.4-mini", system_prompt=rules)
reply = prompt.run({"input": "A-1742 arrived broken."}, tools=[find_order, refund], max_steps=5)
print(reply.text)
