import hypothesis

from shaped_tf.common import runtime

runtime.start_tensorflow()
hypothesis.settings.register_profile("quick", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("quick")

pytest_plugins = [
    f"tests.fixtures.{name}"
    for name in (
        *("browser", "commands", "exports", "files", "network"),
        *("random_models", "seatings", "trained"),
    )
]
