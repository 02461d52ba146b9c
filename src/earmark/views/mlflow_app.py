"""MLflow's own server, with two additions to its page. `earmark ui` runs it as an `mlflow.app` plugin.

MLflow forgets a shared view on Back or a reload unless the user presses "Override saved view", so a script presses it.
A style widens the list of runs beside the charts, which no view can do. If a release of MLflow changes either element,
that addition does nothing, and the page is as on any other server.
"""

from flask import Response, request
from mlflow.server import app as flask_app
from mlflow.server.fastapi_app import app

from earmark.store.mlflow_store import VIEW_NAME

__all__ = ["app"]

BUTTON = '[data-component-id="mlflow.experiment_page.shared_view.override"]'
ADDED = f"""<style>.react-resizable[style*="width: 295px"] {{ min-width: min(480px, 60%) }}</style>
<script>
new MutationObserver(() => {{
  const query = new URLSearchParams(location.hash.split("?")[1]);
  if (query.get("viewStateShareKey") === "{VIEW_NAME}" && query.has("searchFilter"))
    document.querySelector('{BUTTON}')?.click();
}}).observe(document.body, {{ childList: true, subtree: true }});
</script>"""


@flask_app.after_request
def _with_additions(response: Response) -> Response:
    if request.path == "/" and response.status_code == 200:
        response.direct_passthrough = False
        response.set_data(response.get_data().replace(b"</body>", f"{ADDED}</body>".encode()))
    return response


@flask_app.before_request
def _uncached() -> None:
    """A browser may hold the page without the additions, from another MLflow server on this port."""
    if request.path == "/":
        for header in ("HTTP_IF_NONE_MATCH", "HTTP_IF_MODIFIED_SINCE"):
            request.environ.pop(header, None)
