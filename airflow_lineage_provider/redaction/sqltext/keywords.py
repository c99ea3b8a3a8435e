"""SQL words that show a string to be a name or plain data. A word missing here means more masking, never less."""

from airflow_lineage_provider.redaction.patterns import words

QUERY_VERBS = words("select insert update delete merge values where case")
OPTION_VERBS = words(
    """alter attach backup call connect copy create dbcc export grant identified import load modify open options pragma
    restore settings unload"""
)
NAMING_VERBS = words("pivot unpivot search_path sp_rename sys.sp_rename dbo.sp_rename")
"""After these verbs, strings are data, options that may be secret, and names, respectively."""

BEFORE_DATA = words(
    """all and between by collate contains date datetime distinct else escape glob ilike interval is json like not or
    regexp rlike select separator then time timestamp timestamptz to when where zone"""
)
BEFORE_NAME = words("directory dumpfile from infile inpath into join location outfile table")
"""The string right after one of these words is data, or a name."""

NAME_OPTIONS = words(
    """attach bulk catalog column columns current_schema data_source database dataset dataset_id dataset_project_id
    dbtable external_location file filename files name names namespace partition_by partitioned_by path pattern
    relation schema search_path table_name tablename topic uri uris url use view"""
)
PLAIN_OPTIONS = words(
    """codec comment compression connector dateformat delim delimiter description driver encoding engine escape format
    inputformat language mode null on_error outputformat provider query_tag quote region role sep serde
    timeformat timezone type user username warehouse"""
)
"""Options whose value names a dataset or a column, and options whose value only describes something."""

ORDINARY_FUNCTIONS = words(
    """abs all and any array as avg between btrim by case cast ceil charindex coalesce concat concat_ws contains
    convert convert_timezone count count_if countif distinct else ends_with endswith except exec execute
    exists extract filter find_in_set first_value floor format from from_unixtime greatest group_concat having if iff
    ifnull iif ilike immediate in initcap instr intersect isnull join lag last_value lateral lead least left length
    like listagg locate lower lpad ltrim max min not nullif nvl nvl2 on or over overlay position quote_ident quotename
    replace right round row rpad rtrim safe_cast select split split_part starts_with startswith strftime string_agg
    string_split string_to_array strpos strptime struct substr substring sum then timestamp timezone translate trim
    trunc try_cast union unnest upper using values when where"""
)
"""A string passed to one of these is judged as if it stood in the call's place."""
ORDINARY_PREFIXES = ("array_", "date", "format_", "parse_", "regexp_", "to_")

NAMING_FUNCTIONS = words(
    """cloud_files columns currval delta_scan file flatten get_json_object get_path getvariable glob iceberg_scan
    identifier json_extract json_extract_path_text json_extract_scalar json_query json_tuple json_value location
    nextval object_id parquet_scan pivot query_table setval sqlite_scan st_read stack stream table table_changes
    unpivot"""
)
"""Every string passed to one of these is a name."""
NAME_ARGUMENTS = {
    **dict.fromkeys(words("s3 gcs oss cosn url hdfs iceberg icebergs3 deltalake hudi external_query extern"), range(1)),
    **dict.fromkeys(words("postgres_query mysql_query s3cluster urlcluster hdfscluster sqlite"), range(2)),
    **dict.fromkeys(words("mysql postgresql mongodb remote remotesecure cluster distributed"), range(3)),
    **dict.fromkeys(words("azureblobstorage jdbc odbc postgres_scan postgres_scan_pushdown mysql_scan"), range(1, 3)),
    "read_": range(1),
}
"""Functions that take names and credentials side by side, with the names' positions. "read_" is any read_*."""
STRUCT_FUNCTIONS = words(
    "named_struct object_construct object_construct_keep_null json_build_object jsonb_build_object"
)
"""Every other argument is a field's name."""

HARMLESS_VALUES = words(
    """true false yes off none null auto utc gmt utf8 utf-8 latin1 csv tsv csvwithnames tsvwithnames tabseparated json
    jsoneachrow parquet orc avro delta iceberg text gzip zstd snappy bzip2 append overwrite year quarter month week day
    hour minute second epoch int integer bigint double float varchar string date timestamp boolean hex base64 nosign"""
)
