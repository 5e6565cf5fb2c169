"""Small pieces of text that both kinds of advice use."""


def amount(money: float) -> str:
    """In whatever unit the costs were given."""
    return f"{money:,.15g}"
