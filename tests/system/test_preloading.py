import sys

SCRIPT = """
import sys, threading
from ralph_ci.system.preloading import preload_while, will_need

def show():
    print(*(name for name in ("colorsys", "wave") if name in sys.modules), sep=",")

will_need(["colorsys", "wave"])
worker = threading.Thread(target=preload_while, args=[lambda: True])
worker.start()
worker.join()
show()
preload_while(lambda: "colorsys" not in sys.modules)
show()
preload_while(lambda: True)
show()
"""


def test_modules_load_in_order_on_the_main_thread_and_only_while_it_waits(project):
    done = project.execute(sys.executable, "-c", SCRIPT)
    assert done.stdout.splitlines() == ["", "colorsys", "colorsys,wave"], done
