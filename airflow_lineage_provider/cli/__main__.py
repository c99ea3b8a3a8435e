import sys

from airflow_lineage_provider.cli import main

sys.exit(main())
