"""Prints where this interpreter finds its packages and scripts."""

import json
import os
import site
import sys
import sysconfig

if __name__ == "__main__":
    candidates = [*site.getsitepackages(), site.getusersitepackages()]
    scripts = [sysconfig.get_path("scripts")]
    if site.ENABLE_USER_SITE:
        scripts.insert(0, os.path.join(site.getuserbase(), "bin"))
    facts = {
        "executable": sys.executable,
        "prefix": sys.prefix,
        "virtual": sys.prefix != sys.base_prefix,
        "sites": [path for path in sys.path if path in candidates and os.path.isdir(path)],
        "scripts": [path for path in scripts if os.path.isdir(path)],
        "path": [path for path in sys.path if path],
        "version": ".".join(map(str, sys.version_info[:3])),
        "abi": sysconfig.get_config_var("SOABI") or sys.version,
    }
    print("\n" + json.dumps(facts))
