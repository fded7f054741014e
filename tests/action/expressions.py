"""Evaluates the few forms of GitHub's expressions that action.yml and our workflow use."""

import re

_TOKEN = re.compile(r"'[^']*'|&&|\|\||[!=]=|!|[\w.-]+\(?")
_OPERATORS = {"&&": " and ", "||": " or ", "!": " not ", "==": "==", "!=": "!="}


def evaluate(expression, context, **functions):
    """`context` is nested dictionaries. What is not in it is the empty string."""

    def look_up(name):
        value = context
        for part in name.split("."):
            value = value.get(part, "") if isinstance(value, dict) else ""
        return value

    def as_python(match):
        token = match[0]
        is_name = token[0].isalpha() and not token.endswith("(")
        return repr(look_up(token)) if is_name else _OPERATORS.get(token, token)

    functions["startsWith"] = lambda text, start: text.lower().startswith(start.lower())
    return eval(f"({_TOKEN.sub(as_python, expression)})", functions)


def fill(value, context):
    """Return an input's or a variable's text, with each `${{ }}` replaced."""
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return re.sub(r"\$\{\{(.*?)\}\}", lambda match: str(evaluate(match[1], context)), text)
