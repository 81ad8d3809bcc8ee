"""Run the installed `mnemobot` on a stopped clock: `python launcher.py TIME ARGUMENTS...`.

Prompts carry the present time, so only a stopped clock makes them the same in every run. Timeouts use another clock.
"""

import sys
from datetime import datetime
from importlib.metadata import entry_points

import time_machine

if __name__ == "__main__":
    (command,) = entry_points(group="console_scripts", name="mnemobot")
    now = datetime.fromisoformat(sys.argv[1])
    sys.argv = ["mnemobot", *sys.argv[2:]]
    with time_machine.travel(now.timestamp(), tick=False):
        sys.exit(command.load()())
