"""Finds credentials, and keeps their values out of what we write.

Model keys and forge tokens are withheld from the project's commands. Any other variable that is
named like a credential is only masked, since a project's tests may need it. A value decides whether
it is masked, since masking a placeholder such as `anything` would garble plain text.
"""

import json
import os
import re
from collections.abc import Iterable, Mapping
from functools import cache
from itertools import pairwise

_FORGE = re.compile(
    r"(GH|GITHUB|GITLAB|GL|GLAB|GITEA|FORGEJO|BITBUCKET)_(\w+_)?(TOKEN|PAT|PASSWORD|PRIVATE_KEY)"
    r"|ACTIONS_\w+_TOKEN|CI_(JOB_TOKEN|JOB_JWT\w*|REPOSITORY_URL|\w+_PASSWORD)|SYSTEM_ACCESSTOKEN"
)
# These are vendors, not back ends: an agent such as aider can use the key of any of them.
_MODEL = re.compile(
    r"(AIDER_)?(ANTHROPIC|CLAUDE|OPENAI|CODEX|AZURE|GEMINI|GOOGLE|OPENROUTER|OPENCODE|MISTRAL|GROQ"
    r"|DEEPSEEK|XAI|COHERE|TOGETHER|FIREWORKS|PERPLEXITY|LITELLM|HF)_(\w+_)?(API_KEY|TOKEN)"
    r"|ANTHROPIC_CUSTOM_HEADERS|AWS_BEARER_TOKEN_BEDROCK|AIDER_API_KEY"
)
# By its switch, the variables that are the model's key where Claude Code goes through a cloud.
_CLOUD_KEYS = {
    "CLAUDE_CODE_USE_BEDROCK": ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"),
}

# The patterns below are text, to be compiled on first use: a hook imports this module.
_CREDENTIAL_NAME = (
    r"(?i)(.*_)?(\w*(TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|APIKEY)|PASS|PAT|AUTH|CREDENTIALS?|DSN"
    r"|(?<!CACHE_)(?<!PUBLIC_)(?<!SORT_)(?<!PRIMARY_)(?<!PROJECT_)KEY(_ID|_BASE)?)(_?\d+)?"
)
_REFERENCE = r"\$[A-Z_]+|\$[({].*[)}]|[.~]/.*"  # to a variable, a command or a file
_PASSWORD_IN_AN_ADDRESS = r"://[^\s/@:]*:([^\s/@]+)@"
# As in `https://...` and `sk-ant-api03-...`, which any manual may hold.
_USUAL_START = r"[a-z\d:/_-]{,13}[/_-]"
KEY_SHAPE = (
    r"\b(?:sk[-_]|gh[pousr]_|github_pat_|glpat-|AIza|hf_|xox[abp]-|npm_|pypi-)"
    r"(?=[\w-]{0,200}\d)[\w-]{20,}"
    r"|\bAKIA[A-Z\d]{16}\b"
)
_CREDENTIAL = (
    r"(?i)://[^\s/@]*:[^\s/@]+@|-----BEGIN |\bbearer\s+\S{12}"
    r"|(?=[a-z]*\d)(?=\d*[a-z])\b[a-z\d]{24,}"
    r"|(?:pass(?:word|wd|phrase)|\bpwd?\b|secret|token|api.?key|passwort|пароль|密码|パスワード)"
    r"\w*(?:\s*[=:：]\s*\S{4}|(?: is| ist)? \S*\d)"
    # On a command line:
    r"|--pass(?:word|wd)?[ =]\S|\s(?:-u|--user)[ =]?\S{,80}:\S|\bsshpass\s"
    r"|\b(?:mysql\w*|mariadb|mongo\w*|login)\s.{,200}(?<!\S)-p|\bredis-cli.{,200}\s-a\s"
)
# The words that placeholders are put together from. The first kind says that a key is not real.
_DISCLAIMERS = (
    "no|not|none|unused|dummy|fake|mock|test|testing|example|placeholder|anything|whatever|your"
    "|local|ollama|vllm|llama|lm"
)
_STOCK_WORDS = (
    f"{_DISCLAIMERS}|sk|ant|proj|api|key|token|password|openai|anthropic|studio|cpp|host|a|real"
    "|needed|required|used|set|development|abc123|my|any|some|insert|put|goes|here|change|replace|me"
)
# The 300 commonest pairs of letters in the words of the docstrings of Python's standard library.
# They spell nine in ten of its long words, and one in 100 strings of eight random letters.
_ENGLISH_PAIRS = """
    ab ac ad af ag ai ak al am an ap ar as at au av aw ax ay ba be bi bj bl bo br bs bt bu by
    ca cc ce ch ci ck cl co cr cs ct cu cy da dd de di dl do dr ds du dy ea eb ec ed ee ef eg
    eh ei ek el em en eo ep eq er es et ev ew ex ey fa fe ff fi fl fo fr ft fu fy ga ge gg gh
    gi gl gn go gr gs gu ha he hi hm ho hr ht hu ia ib ic id ie if ig il im in io ip ir is it
    iv ix iz je ju ke ki kl ks kw la lb lc ld le lf li ll lo lp ls lt lu lv ly ma mb me mi mm
    mo mp ms mu na nc nd ne nf ng ni nk nl nm nn no np ns nt nu nv ny oa ob oc od of og oi ok
    ol om on oo op or os ot ou ov ow ox pa pe ph pi pl po pp pr ps pt pu py qu ra rb rc rd re
    rf rg ri rk rl rm rn ro rp rr rs rt ru rv rw ry sa sc se sf sh si sk sl sm so sp ss st su
    sy ta tc te th ti tl tm to tp tr ts tt tu tw ty ua ub uc ud ue uf ug ui ul um un uo up ur
    us ut va ve vi vo wa we wh wi wn wo wr ws xa xc xe xi xp xt ye yi ym yn yp ys yt za ze zi
"""
_SHORTEST_CREDENTIAL = 8
_SHORTEST_PART = 6
_LONGEST_WORD = 12  # shorter than any key that a vendor or a forge issues

_declared: dict[str, str] = {}
_from_files: set[tuple[str, str]] = set()  # a name may end in its file: `A_TOKEN in .env`
_public: set[str] = set()


def is_forge_token(name: str) -> bool:
    return _FORGE.fullmatch(name) is not None


@cache
def is_secret(name: str) -> bool:
    """Whether a variable of this name is meant for a model key or a forge token."""
    return is_forge_token(name) or _MODEL.fullmatch(name) is not None


@cache
def is_named_like_a_credential(name: str) -> bool:
    return is_secret(name) or re.fullmatch(_CREDENTIAL_NAME, name) is not None


def without_secrets(env: Mapping[str, str]) -> dict[str, str]:
    switches = _CLOUD_KEYS.keys() & {*env, *dict(_from_files)}
    of_a_cloud = [name for switch in switches for name in _CLOUD_KEYS[switch]]
    return {
        name: value for name, value in env.items() if not is_secret(name) and name not in of_a_cloud
    }


def declare_entries(entries: Iterable[tuple[str, str]], source: str = "") -> None:
    """Mask, for the rest of this process, the credentials among the entries of a settings file."""
    for name, value in entries:
        if _may_hold_a_credential(name):
            label = f"{name} in {_as_in_json(source)}" if source else name
            _from_files.add((label, _credential_in(name, value)))
        elif name in _CLOUD_KEYS:
            _from_files.add((name, ""))


def declare_public(values: Iterable[str]) -> None:
    """Stop masking some of `known_by_name_alone`, which have turned out to be no secrets."""
    _public.update(values)


def known_by_name_alone() -> list[str]:
    """The values of the credentials that are neither model keys nor forge tokens."""
    return [value for label, value in known() if not is_secret(_name_in(label))]


def _name_in(label: str) -> str:
    return label.partition(" ")[0]


def declare(variables: Mapping[str, str]) -> None:
    """Treat as secret, for the rest of this process, the keys that a recipe's `env` spells out."""
    for name, value in variables.items():
        if is_secret(name) and "$" not in value:
            _declared[name] = value


def known() -> list[tuple[str, str]]:
    """The names and values of the credentials that this process holds, longest value first."""
    masked = [(label, value) for label, value in _held() if _is_masked(_name_in(label), value)]
    return [(it, value) for it, value in masked if value not in _public or is_secret(_name_in(it))]


def redact(text: str) -> str:
    """Replace each credential with its variable's name in brackets."""
    for name, value in known():
        for form in (value, _as_in_json(value)):
            text = text.replace(form, f"[{name}]")
        text = _with_ends_masked(text, value, f"[part of {name}]")
    return text


def _with_ends_masked(text: str, value: str, mask: str) -> str:
    """Mask what is left of a value that a test runner has shortened, as in `start...end`."""
    if value[:_SHORTEST_PART] not in text and value[-_SHORTEST_PART:] not in text:
        return text
    usual_start = re.match(_USUAL_START, value)
    shortest_start = _SHORTEST_PART + (usual_start.end() if usual_start else 0)
    for dots in ("...", "…"):
        for size in range(len(value) - 1, shortest_start - 1, -1):
            text = text.replace(value[:size] + dots, mask + dots)
        for size in range(len(value) - 1, _SHORTEST_PART - 1, -1):
            text = text.replace(dots + value[-size:], dots + mask)
    return text


def restore(json_text: str) -> str:
    """Undo `redact` from today's environment, for a stored recipe whose commands held a key."""
    # Placeholders too, since a run stored by an earlier release has them masked.
    for name, value in _held():
        json_text = json_text.replace(f"[{name}]", _as_in_json(value))
    return json_text


def _as_in_json(value: str) -> str:
    return json.dumps(value)[1:-1]


def holds_a_secret(text: str) -> bool:
    """Whether text has a known credential, or anything shaped like one.

    It errs toward yes, so it is for text that is worth less than the risk.
    """
    if redact(text) != text:
        return True
    return any(re.search(pattern, text) for pattern in (KEY_SHAPE, _CREDENTIAL))


@cache
def _is_masked(name: str, value: str) -> bool:
    """Of a variable that only its name makes suspect, pass over what a project's text may hold."""
    if is_secret(name):
        return could_be_a_credential(name, value)
    is_a_number = re.fullmatch(r"[\d.]{,15}", value) is not None
    is_a_reference = re.fullmatch(_REFERENCE, value) is not None or _is_a_full_path(value)
    is_a_name = name.upper().endswith("KEY") and re.fullmatch(r"[a-z_.-]{,24}", value) is not None
    is_one_word = _is_a_plain_word(value) or value == "postgres"  # that database's usual password
    if is_a_number or is_a_reference or is_a_name or is_one_word:
        return False
    return any(map(str.isdigit, value)) or could_be_a_credential(name, value)


def _is_a_full_path(value: str) -> bool:
    return os.path.isabs(value) and os.path.exists(value)


@cache
def could_be_a_credential(name: str, value: str) -> bool:
    """Whether a secret variable's value may be real. In doubt, it is.

    A key is hard to guess. A placeholder is one plain word, or stock words and fillers, or plain
    words with one such as `fake` among them. People choose such passwords, so those always count.
    """
    if len(value) < _SHORTEST_CREDENTIAL:
        return False
    if name.endswith("PASSWORD"):
        return True
    if _is_a_plain_word(value):
        return False
    parts = re.split(r"[-_ .<>]+", value)
    own_parts = {part for part in parts if not re.fullmatch(f"(?i)({_STOCK_WORDS})*", part)}
    if any(re.fullmatch(f"(?i){_DISCLAIMERS}", part) for part in parts):
        own_parts = {part for part in own_parts if not _is_a_plain_word(part)}
    return len(own_parts) > 1 or not all(map(_is_filler, own_parts))


def _is_a_plain_word(part: str) -> bool:
    """Whether it is spelt like one English word, and is no hexadecimal number."""
    if len(part) > _LONGEST_WORD or not re.fullmatch("[A-Z]?[a-z]+|[A-Z]+", part):
        return False
    letters = part.lower()
    if re.fullmatch("[a-f]+", letters):
        return False
    return all(first + second in _ENGLISH_PAIRS for first, second in pairwise(letters))


def _is_filler(part: str) -> bool:
    """Whether it repeats one character or counts up, as `xxxxxxxx` and `12345678` do."""
    return len(set(part)) == 1 or part in "01234567890"


def _held() -> list[tuple[str, str]]:
    """The credentials' variables with values that are long enough to mask.

    The longest comes first, so that masking one never leaves part of another.
    """
    variables = [*_declared.items(), *_from_files]
    for name in os.environ:
        if _may_hold_a_credential(name):
            variables.append((name, _credential_in(name, os.environ[name])))
    long_enough = [(name, value) for name, value in variables if len(value) >= _SHORTEST_CREDENTIAL]
    return sorted(long_enough, key=lambda variable: (-len(variable[1]), variable))


@cache
def _may_hold_a_credential(name: str) -> bool:
    return is_named_like_a_credential(name) or name.upper().endswith(("URL", "URI", "PROXY"))


def _credential_in(name: str, value: str) -> str:
    """Give the whole value or, of an address, its password."""
    if is_named_like_a_credential(name):
        return value.strip()
    password = re.search(_PASSWORD_IN_AN_ADDRESS, value)
    return password[1] if password else ""
