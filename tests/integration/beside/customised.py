"""What a team wrote for the official provider, and named in its options."""

from airflow.providers.openlineage.extractors.base import BaseExtractor, OperatorLineage
from openlineage.client.event_v2 import Dataset
from openlineage.client.facet_v2 import external_query_run


class BashExtractor(BaseExtractor):
    @classmethod
    def get_operator_classnames(cls):
        return ["BashOperator"]

    def _execute_extraction(self):
        return OperatorLineage(inputs=[Dataset("s3://lake", self.operator.task_id)])

    def extract_on_complete(self, task_instance):
        return self.extract().merge(OperatorLineage(outputs=[Dataset("s3://lake", f"try-{task_instance.try_number}")]))


def run_facets(task_instance, ti_state):
    return {"team": external_query_run.ExternalQueryRunFacet(ti_state.value, task_instance.task_id)}
