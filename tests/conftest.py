"""No test, and no process that a test starts, can find real AWS credentials."""

import os
import signal

for name in [name for name in os.environ if name.startswith(("AWS_", "POSTONCE_"))]:
    del os.environ[name]

os.environ.update(
    AWS_ACCESS_KEY_ID="testing",
    AWS_SECRET_ACCESS_KEY="testing",
    AWS_DEFAULT_REGION="us-east-1",
    AWS_CONFIG_FILE=os.devnull,
    AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    AWS_EC2_METADATA_DISABLED="true",
    SAM_CLI_TELEMETRY="0",
)

# A shell's background job ignores Ctrl-C, and so would the processes that tests send it to.
signal.signal(signal.SIGINT, signal.default_int_handler)

pytest_plugins = ["tests.support.harness"]


def pytest_addoption(parser):
    parser.addoption("--heavy", action="store_true", help="also run the tests marked heavy")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--heavy"):
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("heavy")])
        items[:] = [item for item in items if not item.get_closest_marker("heavy")]
