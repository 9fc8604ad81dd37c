"""The user's variables that a confined command gets. None of them is meant for a credential."""

import os
import re

from improve import secrets

# Their values are folders or files that a toolchain needs, so those become readable too.
TOOLCHAIN_PATHS = (
    *("PYTHONPATH", "PYTHONHOME", "VIRTUAL_ENV", "CONDA_PREFIX", "PYENV_ROOT", "NODE_PATH"),
    *("GOROOT", "GOMODCACHE", "RUSTUP_HOME", "JAVA_HOME", "DOTNET_ROOT", "GEM_HOME", "GEM_PATH"),
    *("LD_LIBRARY_PATH", "LIBRARY_PATH", "CPATH", "PKG_CONFIG_PATH", "LLVM_COV", "LLVM_PROFDATA"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "PIP_CERT"),
    "IMPROVE_PYTHON_LIBRARIES",
)
_ALWAYS = (
    r"PATH|HOME|USER|LOGNAME|SHELL|TERM|TZ|LANG|LANGUAGE|LC_\w+|CI|NO_COLOR|FORCE_COLOR|COLUMNS"
    r"|IMPROVE_\w+|PYTHON\w+|PYTEST_\w+|COVERAGE_\w+|DJANGO_SETTINGS_MODULE|PDM_PYTHON"
    r"|PYENV_VERSION|CONDA_DEFAULT_ENV|NODE_ENV|NODE_OPTIONS|VOLTA_HOME|ASDF_DATA_DIR|MISE_DATA_DIR"
    r"|GO(PATH|FLAGS|OS|ARCH|TOOLCHAIN|WORK|EXPERIMENT|MAXPROCS)|CGO_\w+"
    r"|CARGO_HOME|CARGO_TARGET_DIR|RUSTUP_TOOLCHAIN|RUSTFLAGS"
    r"|CC|CXX|CFLAGS|CXXFLAGS|CPPFLAGS|LDFLAGS|MAKEFLAGS|SOURCE_DATE_EPOCH"
)
# An address in these may hold a password, so only a command that needs them gets them.
_PROXIES = r"(?i)(HTTPS?|ALL|NO)_PROXY"
_REGISTRIES = r"(?i)(PIP|UV|NPM_CONFIG|YARN)_\w+|GO(PROXY|PRIVATE|SUMDB|NOSUMDB)"
_FOR_A_WRAPPER = r"PATH|HOME|USER|TMPDIR|XDG_RUNTIME_DIR|(DOCKER|CONTAINERS?)_\w+"


def is_allowed(name: str, network: bool, installs: bool) -> bool:
    if secrets.is_named_like_a_credential(name):
        return False
    if name in TOOLCHAIN_PATHS or re.fullmatch(_ALWAYS, name):
        return True
    if re.fullmatch(_PROXIES, name):
        return network
    return installs and re.fullmatch(_REGISTRIES, name) is not None


def for_a_wrapper() -> dict[str, str]:
    """Give what a program such as docker needs. One that is no container passes it on."""
    return {
        name: value
        for name, value in os.environ.items()
        if re.fullmatch(_FOR_A_WRAPPER, name) and not secrets.is_named_like_a_credential(name)
    }
