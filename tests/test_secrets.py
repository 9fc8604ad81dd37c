"""Which values of a secret variable are masked and refused, and which are only withheld."""

import json
import random
import string

import pytest

import improve
from improve import secrets
from improve.project.credentials import declare_credentials, entries_in
from tests.support.project import SCORE

PLACEHOLDERS = [
    *("anything", "placeholder", "whatever", "Something", "IRRELEVANT", "unnecessary"),
    *("not-needed", "notneeded", "NOT_USED", "lm-studio", "lmstudio", "localhost", "changeme"),
    *("sk-no-key-required", "your-api-key-here", "<YOUR_API_KEY>", "no key needed", "dummy-key"),
    *("sk-xxxxxxxxxxxx", "xxxx-xxxx-xxxx", "12345678", "sk-1234567890", "token-abc123", "EMPTY"),
    *("sk-ollama", "ollama-local", "vllm-key", "unused-key", "none-needed", "dummy_value"),
    *("sk-mock-key", "not_a_real_key", "notarealkey", "sk-fake-key-for-testing"),
]

ALPHANUMERIC = string.ascii_letters + string.digits
URL_SAFE = ALPHANUMERIC + "-_"
HEX = "0123456789abcdef"
# A prefix, an alphabet, and the lengths of the random groups, which hyphens join.
KEY_SHAPES = [
    ("sk-ant-api03-", URL_SAFE, [95]),
    ("sk-proj-", URL_SAFE, [156]),
    ("sk-or-v1-", HEX, [64]),
    ("sk-", URL_SAFE, [22]),
    ("sk-", HEX, [32]),
    ("AIza", URL_SAFE, [35]),
    ("gsk_", ALPHANUMERIC, [52]),
    ("xai-", ALPHANUMERIC, [80]),
    ("hf_", string.ascii_letters, [34]),
    ("ghp_", ALPHANUMERIC, [36]),
    ("github_pat_", ALPHANUMERIC + "_", [82]),
    ("glpat-", URL_SAFE, [20]),
    ("eyJ", URL_SAFE + ".", [200]),
    ("", ALPHANUMERIC + "+/", [44]),
    ("", ALPHANUMERIC, [12]),
    ("", HEX, [8]),
    ("", HEX, [40]),
    ("", HEX, [8, 4, 4, 4, 12]),
    ("", string.digits, [10]),
    ("", string.ascii_letters, [12]),
    ("", string.ascii_lowercase, [13]),
    ("", string.ascii_uppercase, [20]),
    ("", string.ascii_lowercase, [4, 4, 4, 4]),
]


@pytest.mark.parametrize("name", ["OPENAI_API_KEY", "GITHUB_TOKEN"])
@pytest.mark.parametrize("value", PLACEHOLDERS)
def test_a_placeholder_is_withheld_but_not_masked(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert secrets.redact(f"It accepts {value}.") == f"It accepts {value}."
    assert name not in dict(secrets.known())
    assert secrets.without_secrets({name: value}) == {}


@pytest.mark.parametrize(("prefix", "alphabet", "lengths"), KEY_SHAPES)
def test_random_keys_of_real_shapes_are_credentials(prefix, alphabet, lengths):
    chance = random.Random(0)
    for _ in range(1000):
        groups = ["".join(chance.choices(alphabet, k=length)) for length in lengths]
        assert secrets.could_be_a_credential("OPENAI_API_KEY", prefix + "-".join(groups))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("CI_REGISTRY_PASSWORD", "sunshine"),
        ("BITBUCKET_APP_PASSWORD", "changeme"),
        ("LITELLM_API_KEY", "correct-horse-battery"),
        ("LITELLM_API_KEY", "sk-acme-1234"),
        ("LITELLM_API_KEY", "sk-sunshine"),
        ("LITELLM_API_KEY", "sk-test-qzkfhwpx"),
        ("LITELLM_API_KEY", "my-secret-gateway-key"),
        ("LITELLM_API_KEY", "Winter2026"),
        ("LITELLM_API_KEY", "qzkfhwpx"),
        ("LITELLM_API_KEY", "deadbeef"),
        ("LITELLM_API_KEY", "пароль-доступа"),
        ("ANTHROPIC_CUSTOM_HEADERS", "Key: anything"),
        ("CI_REPOSITORY_URL", "https://ci:token@example.com/project.git"),
    ],
)
def test_what_a_person_may_have_chosen_as_a_secret_is_masked(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert secrets.redact(f"Use {value} here") == f"Use [{name}] here"


def test_a_stored_recipe_gets_back_a_placeholder_that_was_masked(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "anything")
    stored = json.dumps({"command": "grep [OPENAI_API_KEY] notes"})
    assert json.loads(secrets.restore(stored)) == {"command": "grep anything notes"}


@pytest.mark.parametrize(
    ("value", "verdict", "action"),
    [
        ("anything", "keep", "Accept anything"),
        ("xkqvhzrtwpmbdjfc", "revert", "Accept [OPENAI_API_KEY]"),
    ],
)
def test_only_a_change_that_holds_a_real_key_is_refused(
    project, monkeypatch, value, verdict, action
):
    monkeypatch.setenv("OPENAI_API_KEY", value)
    edit = 'echo 20 > score; echo "Accept $OPENAI_API_KEY" | tee -a notes.txt'
    guard = {"run": 'test -z "$OPENAI_API_KEY"'}
    run = project.run({"command": edit}, guards=[guard], max_iterations=1)
    assert run.column("verdict") == [verdict]
    assert run.column("action") == [action]


@pytest.mark.parametrize(
    ("name", "value", "shown"),
    [
        ("NPM_TOKEN", "dummy-npm-token-1", "[NPM_TOKEN]"),
        ("AWS_SECRET_ACCESS_KEY", "dummy-aws-secret-1", "[AWS_SECRET_ACCESS_KEY]"),
        ("PGPASSWORD", "correct-horse-battery", "[PGPASSWORD]"),
        ("DEPLOY_KEY_2", 'first "line"\nsecond 7', "[DEPLOY_KEY_2]"),
        ("DATABASE_URL", "postgres://me:x7Kq92mfA@db/a", "postgres://me:[DATABASE_URL]@db/a"),
        ("DB_PASSWORD", "xkqvhzrtwpmb", "[DB_PASSWORD]"),
        ("DB_PASSWORD", "$Tr0ng!pass99", "[DB_PASSWORD]"),
        ("DB_PASSWORD", "${OTHER_1}", None),
        ("POSTGRES_PASSWORD", "postgres", None),
        ("MAX_TOKEN", "20000000", None),
        ("CACHE_KEY", "linux-3f9a17c2", None),
        ("GROUP_KEY", "input_tokens", None),
        ("GOOGLE_APPLICATION_CREDENTIALS", __file__, None),
        ("SSH_AUTH_SOCK", "agent-77x1.sock", None),
        ("MONKEY", "capuchin-77x1", None),
    ],
)
def test_any_variable_that_is_named_like_a_credential_is_masked(monkeypatch, name, value, shown):
    monkeypatch.setenv(name, value)
    assert secrets.redact(value) == (shown or value)
    assert json.loads(secrets.redact(json.dumps(value))) == (shown or value)
    assert name in secrets.without_secrets({name: value})


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("'Authorizatio...xLm71ZpRa44Vw' == 'x'", "'Authorizatio...[part of A_TOKEN]' == 'x'"),
        ("'tk_9fQ2xL…Ra44Vw'", "'[part of A_TOKEN]…[part of A_TOKEN]'"),
        ("tk_9fQ is how ours start...", None),
        ("tk_... at https://... with sk-ant-api03-...", None),
    ],
)
def test_the_ends_of_a_shortened_credential_are_masked(monkeypatch, text, shown):
    monkeypatch.setenv("A_TOKEN", "tk_9fQ2xLm71ZpRa44Vw")
    monkeypatch.setenv("SENTRY_DSN", "https://7c1f09ab3e@errors.example/42")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-ant-api03-Zq81xVw0Lp3Tn7Kd5Rb2")
    assert secrets.redact(text) == (shown or text)


def test_the_aws_keys_are_withheld_where_they_are_the_models():
    env = {"AWS_SECRET_ACCESS_KEY": "a", "AWS_REGION": "b", "CLAUDE_CODE_USE_BEDROCK": "1"}
    assert list(secrets.without_secrets(env)) == ["AWS_REGION", "CLAUDE_CODE_USE_BEDROCK"]
    secrets.declare_entries([("CLAUDE_CODE_USE_BEDROCK", "1")])  # as Claude Code's settings may
    assert secrets.without_secrets({"AWS_SESSION_TOKEN": "a"}) == {}


def test_no_credential_of_a_variable_or_an_env_file_is_written_or_sent(project, monkeypatch):
    monkeypatch.setenv("NPM_TOKEN", "leak-npm-7x1")
    entries = (
        "export STRIPE_KEY='leak-stripe 7x2'\r\nDB_PASSWORD = leak-db-7x3 # old\nMODE=shown-7x4"
    )
    project.write({".env.local": entries, ".env.example": "A_TOKEN=shown-7x5"})
    project.commit({"api/kept": ""})
    project.write({"api/.env.local": "A_TOKEN=leak-below-7x6\n"})
    command = f"echo $NPM_TOKEN; cat api/.env.local {project.root}/.env.*; echo; cat score"
    (project.outside / "run.sh").write_text(command)
    measure = SCORE["measure"] | {"command": f"sh {project.outside}/run.sh"}
    run = project.run("echo 20 > score; cat", measure=measure)
    files = [path for path in (project.root / ".improve").rglob("*") if path.is_file()]
    written = run.stdout + run.stderr + "".join(path.read_text() for path in files)
    assert "leak-" not in written
    assert all(
        it in written
        for it in (
            "[STRIPE_KEY in .env.local]",
            "[A_TOKEN in api/.env.local]",
            "shown-7x4",
            "shown-7x5",
        )
    )


def test_a_password_that_the_project_commits_is_no_secret(empty):
    committed = {
        "src/shop_api/a.py": "",
        "ci.yml": "login: local-db-1",
        ".env.ci": "B_KEY=Qx7kZ92a",
    }
    empty.commit(committed)
    empty.write({".env": "DB_URL=pg://me:shop_api@db\nDB_PASS=local-db-1\nB_KEY=Zx7kZ92b"})
    declare_credentials(empty.root)
    masked = secrets.redact("shop_api local-db-1 Qx7kZ92a Zx7kZ92b")
    assert masked == "shop_api local-db-1 [B_KEY in .env.ci] [B_KEY in .env]"
    assert secrets.restore(masked) == "shop_api local-db-1 Qx7kZ92a Zx7kZ92b"


def test_a_program_that_calls_run_has_its_env_file_masked_from_the_first_event(project):
    project.write({".env.local": "DB_PASSWORD=Qx7dummy92kZ"})
    run = improve.run(project.recipe("true Qx7dummy92kZ"), max_iterations=0)
    assert "Qx7dummy92kZ" not in project.read(f".improve/runs/{run.run}/journal.jsonl")


def test_entries_of_an_env_file_are_read_back_as_they_were_written():
    dice = random.Random(0)
    for _ in range(200):
        entries, lines = [], []
        for number in range(dice.randint(0, 5)):
            quote = dice.choice(["", "'", '"'])
            alphabet = "ab1=#$" + (" \n" if quote else "")
            value = "".join(dice.choices(alphabet, k=dice.randint(1, 9)))
            start = dice.choice(["", "  ", "export ", "# A=comment\n"])
            entries.append((f"K{number}", value))
            lines.append(f"{start}K{number}={quote}{value}{quote}{dice.choice(['', ' # why'])}")
        assert entries_in(dice.choice(["\n", "\r\n"]).join(lines)) == entries
