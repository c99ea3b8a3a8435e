-- Ways to write a credential. `-- dialect` starts a case; each «secret» in it must go.

-- postgres
CREATE USER loader WITH PASSWORD '«»' VALID UNTIL '2030-01-01'
-- postgres
ALTER ROLE loader ENCRYPTED PASSWORD E'«»\'«»'
-- postgres
ALTER ROLE loader PASSWORD $pw$«»'«»$pw$
-- postgres
ALTER ROLE loader PASSWORD U&'«»'
-- postgres
ALTER ROLE loader PASSWORD '«»'
  '«»'
-- postgres
CREATE USER MAPPING FOR loader SERVER far OPTIONS (user 'loader', password '«»')
-- postgres
ALTER USER MAPPING FOR loader SERVER far OPTIONS (SET password '«»')
-- postgres
CREATE SUBSCRIPTION s CONNECTION 'host=db user=rep password=«» dbname=shop' PUBLICATION p
-- postgres
SELECT * FROM dblink('host=db password=''«» «»''', 'SELECT id FROM orders') AS t(id int)
-- postgres
SELECT dblink_connect('far', 'postgresql://rep:«»@db/shop')
-- postgres
INSERT INTO cards SELECT pgp_sym_encrypt(pan, '«»') FROM raw_cards
-- postgres
SELECT hmac(email, '«»', 'sha256') FROM people
-- postgres
UPDATE accounts SET hash = crypt('«»', gen_salt('bf')) WHERE id = 4
-- postgres
SELECT aws_s3.table_import_from_s3('t', '', '(format csv)', 'bucket', 'k.csv', 'eu-west-1', '«»', '«»')
-- postgres
SELECT aws_commons.create_aws_credentials('«»', '«»', '')
-- postgres
COPY t FROM PROGRAM 'curl -u loader:«» https://example.com/t.csv'
-- postgres
SET app.signing TO '«»'
-- postgres
SELECT set_config('app.pepper', '«»', false)
-- postgres
ALTER SYSTEM SET archive_command TO 'upload --login «» %p'
-- postgres
DO $$ BEGIN CREATE ROLE r LOGIN PASSWORD '«»'; INSERT INTO audit SELECT * FROM roles; END $$
-- postgres
DO $$ BEGIN EXECUTE 'ALTER ROLE r PASSWORD ''«»'''; END $$
-- postgres
DO $$ BEGIN EXECUTE format('ALTER ROLE %I PASSWORD %L', 'r', '«»'); END $$
-- postgres
DO $$ DECLARE p text := '«»'; BEGIN EXECUTE 'ALTER ROLE r PASSWORD ' || quote_literal(p); END $$
-- postgres
CREATE FUNCTION f() RETURNS text AS $py$
k = "«»"
return k $py$ LANGUAGE plpython3u
-- postgres
CREATE FUNCTION f() RETURNS text AS 'SELECT sign_it(x, ''«»'') FROM t' LANGUAGE sql
-- postgres
INSERT INTO logins (name, password) VALUES ('ann', '«»'), ('bo', '«»')
-- postgres
UPDATE settings SET value = '«»' WHERE name = 'smtp_password'
-- postgres
INSERT INTO settings VALUES ('mail', '{"host": "mx", "api_key": "«»"}')
-- postgres
INSERT INTO sources VALUES (1, 'mysql://root:«»@db/shop')
-- postgres
INSERT INTO links VALUES ('https://a.blob.core.windows.net/c/f.csv?sv=2022-11-02&sig=«»')
-- postgres
SELECT 1 -- the password is «»
-- postgres
/* «» is last year's token */ SELECT 1
-- postgres
-- SELECT * FROM s3('https://b.example.com/k', '«»', '«»')
SELECT 1
-- postgres
/* it's /* nested */ and it's fine */ CALL register('«»')
-- redshift
COPY t FROM 's3://b/k' CREDENTIALS 'aws_access_key_id=«»;aws_secret_access_key=«»;token=«»' CSV
-- redshift
COPY t FROM 's3://b/k' ACCESS_KEY_ID '«»' SECRET_ACCESS_KEY '«»' SESSION_TOKEN '«»'
-- redshift
UNLOAD ('SELECT * FROM t WHERE s = \'a\'') TO 's3://b/k' MASTER_SYMMETRIC_KEY '«»' ENCRYPTED
-- redshift
COPY t FROM 's3://b/k' WITH CREDENTIALS AS '«»'
-- redshift
CREATE IDENTITY PROVIDER p TYPE azure NAMESPACE 'aad' PARAMETERS '{"client_id": "1", "client_secret": "«»"}'
-- snowflake
CREATE STAGE s URL = 's3://b/k/' CREDENTIALS = (AWS_KEY_ID = '«»' AWS_SECRET_KEY = '«»') ENCRYPTION = (MASTER_KEY = '«»')
-- snowflake
COPY INTO t FROM 'azure://a.blob.core.windows.net/c' CREDENTIALS=(AZURE_SAS_TOKEN='?sv=2020&sig=«»')
-- snowflake
CREATE SECRET s TYPE = GENERIC_STRING SECRET_STRING = $$«»$$
-- snowflake
ALTER USER u SET PASSWORD = "«»"
-- snowflake
CREATE USER u PASSWORD = «» MUST_CHANGE_PASSWORD = TRUE
-- snowflake
CREATE SECURITY INTEGRATION i TYPE = API_AUTHENTICATION OAUTH_CLIENT_ID = '«»' OAUTH_CLIENT_SECRET = '«»'
-- snowflake
SET p = '«»'; ALTER USER u SET PASSWORD = $p
-- snowflake
SET (a, b) = ('«»', '«»')
-- snowflake
SET t = 'orders'; SET k = '«»'; COPY INTO IDENTIFIER($t) FROM 's3://b/k' CREDENTIALS = (AWS_SECRET_KEY = $k)
-- snowflake
// don't share
SELECT DECRYPT_RAW(c, X'«hex»', iv), SYSTEM$VERIFY('«»') FROM t
-- snowflake
EXECUTE IMMEDIATE 'CREATE USER u PASSWORD = \'«»\''
-- snowflake
CREATE PROCEDURE p() RETURNS STRING LANGUAGE JAVASCRIPT AS $$ var k = '«»'; return k; $$
-- snowflake
PUT file:///tmp/a.csv @s; ALTER STAGE s SET CREDENTIALS = (AWS_TOKEN = '«»')
-- bigquery
SELECT AEAD.DECRYPT_STRING(KEYS.KEYSET_CHAIN("gcp-kms://k", b"«»"), c, 'x') FROM d.t
-- bigquery
SELECT d.lookup(x, '''«»'«»''', """«»"«»""", r'«»') FROM d.t
-- bigquery
CREATE FUNCTION d.f(x STRING) RETURNS STRING REMOTE WITH CONNECTION `p.us.c` OPTIONS (user_defined_context = [("k", "«»")])
-- bigquery
# don't rerun
DECLARE k STRING DEFAULT "«»"; SELECT d.sign(x, k) FROM d.t
-- bigquery
SELECT * FROM EXTERNAL_QUERY("p.us.c", "SELECT AES_DECRYPT(c, '«»') FROM t")
-- mysql
CREATE USER 'app'@'%' IDENTIFIED BY '«»'
-- mysql
ALTER USER app IDENTIFIED WITH caching_sha2_password BY "«»" REPLACE '«»'
-- mysql
CREATE USER app IDENTIFIED WITH mysql_native_password AS '*«»'
-- mysql
CREATE USER app IDENTIFIED WITH caching_sha2_password AS 0x«hex»
-- mysql
GRANT SELECT, INSERT ON shop.* TO app IDENTIFIED VIA ed25519 USING PASSWORD('«»')
-- mysql
SET PASSWORD FOR 'app'@'%' = '«»'
-- mysql
CHANGE REPLICATION SOURCE TO SOURCE_USER='rep', SOURCE_PASSWORD='«»\'«»'
-- mysql
CREATE TABLE t (id INT) ENGINE=FEDERATED CONNECTION='mysql://app:«»@db:3306/shop/t'
-- mysql
SELECT AES_DECRYPT(c, UNHEX(SHA2('«»', 512))) FROM t # it's secret
-- mysql
/*!50001 CREATE USER app IDENTIFIED BY '«»' */
-- mysql
SET @k := '«»'; SELECT AES_ENCRYPT(c, @k) FROM t
-- mysql
LOAD DATA FROM S3 's3://«»:«»/«»@b/k' INTO TABLE t
-- tsql
CREATE LOGIN app WITH PASSWORD = N'«»', CHECK_POLICY = OFF
-- tsql
ALTER LOGIN app WITH PASSWORD = 0x«hex» HASHED
-- tsql
CREATE DATABASE SCOPED CREDENTIAL c WITH IDENTITY = 'SHARED ACCESS SIGNATURE', SECRET = 'sv=2022&sig=«»'
-- tsql
SELECT 1
EXEC sp_addlinkedsrvlogin 'far', 'false', NULL, 'app', '«»'
-- tsql
EXEC master..sp_addlogin [o'neil], '«»'
-- tsql
EXEC sp_password «», «», app
-- tsql
SELECT * FROM OPENROWSET('MSOLEDBSQL', 'Server=far;UID=app;PWD={«»;«»}', 'SELECT a FROM t')
-- tsql
SELECT * FROM OPENROWSET('SQLOLEDB', 'far'; 'app'; '«»', 'SELECT a FROM t')
-- tsql
SELECT * FROM OPENDATASOURCE('SQLNCLI', 'Data Source=far;User ID=app;Password=«»').shop.dbo.t
-- tsql
SELECT a FROM t WHERE b = 1
OPEN SYMMETRIC KEY k DECRYPTION BY PASSWORD = '«»'
-- tsql
CREATE SYMMETRIC KEY k WITH KEY_SOURCE = '«»', IDENTITY_VALUE = '«»'
-- tsql
DECLARE @p nvarchar(50) = N'«»'; EXEC('CREATE LOGIN app WITH PASSWORD = ''' + @p + '''')
-- tsql
EXEC('CREATE LOGIN app WITH PASSWORD = ''' + '«»' + '''')
-- tsql
SELECT DecryptByPassPhrase('«»', c) FROM t
-- tsql
EXEC xp_cmdshell 'bcp t out f -U app -P «»'
-- tsql
COPY INTO t FROM 'https://a.blob.core.windows.net/c/f?sv=1&sig=«»' WITH (CREDENTIAL = (IDENTITY = 'Key', SECRET = '«»'))
-- oracle
CREATE USER app IDENTIFIED BY «» DEFAULT TABLESPACE users
-- oracle
ALTER USER app IDENTIFIED BY "«»'«»" REPLACE «»
-- oracle
ALTER USER app IDENTIFIED /* now */ BY
   «»#«»;
-- oracle
CREATE USER app IDENTIFIED BY VALUES 'S:«»'
-- oracle
CREATE DATABASE LINK far CONNECT TO app IDENTIFIED BY «» USING 'far'
-- oracle
GRANT CONNECT TO app IDENTIFIED BY «»
-- oracle
ADMINISTER KEY MANAGEMENT ALTER KEYSTORE PASSWORD IDENTIFIED BY «» SET «» WITH BACKUP
-- oracle
CONNECT app/«»@far
-- oracle
BEGIN DBMS_CLOUD.CREATE_CREDENTIAL('c', 'app', q'[«»'«»]'); END;
-- oracle
BEGIN EXECUTE IMMEDIATE q'!ALTER USER app IDENTIFIED BY «»!'; END;
-- oracle
BEGIN EXECUTE IMMEDIATE 'ALTER USER app IDENTIFIED BY "«»"'; END;
-- teradata
CREATE USER app FROM dbc AS PERM = 0, PASSWORD = «»;
-- teradata
.LOGON far/app,«»
-- teradata
CREATE AUTHORIZATION a AS DEFINER TRUSTED USER '«key»' PASSWORD '«»'
-- clickhouse
SELECT * FROM s3('https://b.s3.amazonaws.com/k.csv', '«»', '«»', 'CSV')
-- clickhouse
INSERT INTO FUNCTION s3('https://b.s3.amazonaws.com/k.csv', '«»', '«»', '«»') SELECT * FROM t
-- clickhouse
SELECT * FROM s3Cluster('c', 'https://b.s3.amazonaws.com/k.csv', '«»', '«»')
-- clickhouse
SELECT * FROM mysql('db:3306', 'database', 'table', 'user', '«»')
-- clickhouse
SELECT * FROM remote('far', shop.t, 'app', '«»')
-- clickhouse
SELECT * FROM remote('far', database, table, 'app', '«»')
-- clickhouse
CREATE TABLE t (a Int32) ENGINE = PostgreSQL('db:5432', 'shop', 't', 'app', '«»')
-- clickhouse
CREATE DATABASE d ENGINE = MySQL('db:3306', 'shop', 'app', '«»')
-- clickhouse
CREATE TABLE t (a Int32) ENGINE = Redis('far:6379', 0, '«»') PRIMARY KEY a
-- clickhouse
SELECT * FROM azureBlobStorage('DefaultEndpointsProtocol=https;AccountName=a;AccountKey=«»==', 'c', 'k.csv')
-- clickhouse
SELECT * FROM url('https://example.com/k.csv', CSV, headers('X-Auth' = '«»'))
-- clickhouse
CREATE DICTIONARY d (a UInt64) PRIMARY KEY a SOURCE(MYSQL(user 'app' password '«»' db 'shop'))
-- clickhouse
CREATE NAMED COLLECTION c AS k = '«»', url = 'https://example.com/'
-- clickhouse
BACKUP TABLE t TO S3('https://b.s3.amazonaws.com/k', '«»', '«»')
-- clickhouse
SELECT a FROM t WHERE b = 1 SETTINGS custom_login = '«»'
-- duckdb
CREATE SECRET s (TYPE s3, KEY_ID '«»', SECRET '«»', REGION 'eu-west-1')
-- duckdb
CREATE OR REPLACE PERSISTENT SECRET (TYPE s3, KEY_ID "«»", SECRET «»)
-- duckdb
CREATE SECRET h (TYPE http, EXTRA_HTTP_HEADERS MAP {'X-Login': '«»'})
-- duckdb
SET s3_secret_access_key = '«»'
-- duckdb
ATTACH 'dbname=shop user=app password=«» host=db' AS pg (TYPE postgres)
-- duckdb
ATTACH 'md:shop?motherduck_token=«»'
-- duckdb
ATTACH 'a.db' AS a (ENCRYPTION_KEY '«»')
-- duckdb
SELECT * FROM 's3://b/k.parquet?s3_access_key_id=«»&s3_secret_access_key=«»'
-- duckdb
SELECT * FROM read_csv(['https://example.com/a.csv?X-Amz-Signature=«»', 'https://«»@example.com/b.csv'])
-- duckdb
SELECT * FROM postgres_scan('host=db password=«»', 'public', 't')
-- duckdb
PRAGMA add_parquet_key('k', '«»')
-- sqlite
PRAGMA key = "«»"
-- sqlite
PRAGMA rekey = «»
-- sqlite
ATTACH DATABASE 'a.db' AS a KEY '«»'
-- databricks
CREATE TABLE t USING jdbc OPTIONS (url "jdbc:postgresql://db/shop?user=app&password=«»", dbtable "t", password "«»")
-- databricks
CREATE TABLE t USING kafka OPTIONS ('url' 'x', 'kafka.sasl.jaas.config' 'Login required username="a" password="«»";')
-- databricks
CREATE TABLE t USING mongo OPTIONS ('path' '/x', 'login' '«»')
-- databricks
COPY INTO t FROM 's3://b/k' WITH (CREDENTIAL (AWS_ACCESS_KEY = '«»', AWS_SECRET_KEY = '«»')) FILEFORMAT = CSV
-- databricks
SELECT * FROM read_kafka(bootstrapServers => 'far:9092', `kafka.sasl.jaas.config` => '«»')
-- spark
SET fs.azure.account.key.a.dfs.core.windows.net=«»/«»+==
-- spark
SET spark.hadoop.fs.s3a.secret.key = «»;
-- spark
SELECT * FROM parquet.`s3a://«»:«»@b/k`
-- spark
CREATE TABLE t USING jdbc OPTIONS (url 'jdbc:oracle:thin:app/«»@far:1521/shop')
-- spark
CREATE TABLE t USING jdbc OPTIONS (url 'jdbc:sqlserver://far;user=app;password=«»;encrypt=true')
-- hive
set hivevar:db_password=«»;
-- hive
CREATE EXTERNAL TABLE t (a int) STORED BY 'x.Jdbc' TBLPROPERTIES ("hive.sql.dbcp.password" = "«»")
-- hive
ALTER TABLE t ADD PARTITION (d = '2027-01-01') LOCATION 's3n://«»:«»@b/k'
-- trino
CREATE CATALOG c USING postgresql WITH ("connection-user" = 'app', "connection-password" = '«»')
-- trino
SELECT * FROM TABLE(c.system.query(query => 'SELECT pgp_sym_decrypt(c, ''«»'') FROM t'))
-- druid
INSERT INTO t SELECT * FROM TABLE(EXTERN('{"type":"http","uris":["https://example.com/a"],"httpAuthenticationPassword":"«»"}', '{"type":"json"}'))
-- starrocks
INSERT INTO t SELECT * FROM FILES("path" = "s3://b/k", "aws.s3.access_key" = "«»", "aws.s3.secret_key" = "«»")
-- exasol
CREATE CONNECTION c TO 'ftp://far' USER 'app' IDENTIFIED BY '«»'
-- db2
CONNECT TO shop USER app USING «»
-- vertica
ALTER SESSION SET AWSAuth = '«»:«»'
-- postgres
SELECT duckdb.create_simple_secret(type := 'S3', key_id := '«»', secret := '«»', region := 'us-east-1')
-- postgres
SELECT net.http_post(url := 'https://example.com/a', headers := '{"X-Login": "«»"}'::jsonb)
-- postgres
SELECT net.http_post(url := 'https://hooks.slack.com/services/T01/B02/«»')
-- postgres
SELECT http_get('https://api.telegram.org/bot1:«»/send')
-- postgres
SELECT vault.create_secret('«»', 'name')
-- postgres
SELECT cron.schedule('0 * * * *', $$SELECT call_out('«»')$$)
-- postgres
SELECT dblink_exec('host=db user=a password=' || '«»', 'DELETE FROM t')
-- postgres
SELECT 'postgres://app:' || '«»' || '@db/shop'
-- postgres
INSERT INTO users (name, pass) VALUES ('ann', '«»')
-- postgres
INSERT INTO users (name, pw) SELECT 'ann', '«»'
-- postgres
INSERT INTO users SELECT 'ann', '«»' AS password
-- postgres
INSERT INTO keys (user_id, stripe_key) VALUES (1, 'sk_live_«»«»')
-- postgres
UPDATE users SET userpass = '«»', pin = '«»'
-- postgres
UPDATE users SET password = «digits»
-- postgres
SELECT * FROM users WHERE '«»' = password
-- postgres
SELECT * FROM users WHERE password IS DISTINCT FROM '«»'
-- postgres
SELECT * FROM users WHERE password_hash = md5('«»' || salt) OR token IN ('«»', '«»')
-- postgres
SELECT jsonb_build_object('password', '«»'), '{"a": {"secret": ["«»"]}}'::jsonb
-- postgres
ALTER ROLE app PASSWORD 'select «»'
-- postgres
ALTER ROLE app PASSWORD '/«».csv'
-- postgres
ALTER ROLE app PASSWORD /* new */ '«»'
-- postgres
ALTER ROLE app PASSWORD'«»'VALID UNTIL'infinity'
-- postgres
ALTER ROLE app PASSWORD '«»'«»'
-- postgres
ALTER ROLE app PASSWORD ‘«»’
-- postgres
ALTER ROLE app PASSWORD = ('«»')
-- postgres
CREATE TABLE users (password text DEFAULT '«»')
-- postgres
\set secret «»
-- postgres
\connect postgresql://app:«»@db/shop
-- postgres
CREATE EXTERNAL TABLE t (a int) LOCATION ('s3://b/k accessid=«» secret=«»') FORMAT 'csv'
-- postgres
CREATE EXTERNAL TABLE t (a int) LOCATION ('pxf://t?PROFILE=jdbc&USER=app&PASS=«»') FORMAT 'CUSTOM'
-- postgres
BACKUP INTO 's3://b/k?AWS_ACCESS_KEY_ID=«»&AWS_SECRET_ACCESS_KEY=«»' WITH encryption_passphrase = '«»'
-- postgres
COMMENT ON SERVER far IS 'log in with password «»'
-- redshift
COPY t FROM 's3://b/k' AUTHORIZATION '«»'
-- redshift
CREATE USER app PASSWORD 'sha256|«»|«»'
-- snowflake
CALL sync(table_name => 'orders', login => '«»', '«»')
-- snowflake
CALL connect_to(url => 'https://example.com', '«»')
-- snowflake
CREATE API INTEGRATION i API_PROVIDER = azure_api_management API_KEY = '«»'
-- snowflake
CREATE EXTERNAL FUNCTION f(a int) RETURNS int HEADERS = ('x-functions-key' = '«»') AS 'https://a.example.com/f?code=«»'
-- snowflake
CREATE TABLE t COMMENT = 'loaded with password=«»'
-- snowflake
EXECUTE IMMEDIATE $$ BEGIN LET k := '«»'; CALL sign(:k); END $$
-- snowflake
SET k = '«»'; SELECT sign_it(a, $k) FROM IDENTIFIER('t')
-- snowflake
EXECUTE IMMEDIATE 'CALL sign(?)' USING ('«»')
-- tsql
EXEC sp_executesql N'EXEC sign @k', N'@k varchar(20)', @k = '«»'
-- tsql
DECLARE @k varchar(20) = '«»'; EXEC dbo.sign @k
-- tsql
EXEC sp_addlinkedserver @server = 'far', @provstr = 'UID=app;PWD=«»'
-- tsql
EXEC sp_setapprole 'app', '«»'
-- tsql
BACKUP DATABASE d TO URL = 'https://a.blob.core.windows.net/c/d.bak?sig=«»' WITH MEDIAPASSWORD = '«»'
-- tsql
:connect far -U app -P «»
-- tsql
:setvar Password «»
-- tsql
CREATE LOGIN app WITH PASSWORD = [«»]
-- mysql
SET GLOBAL wsrep_sst_auth = app:«»
-- mysql
CLONE INSTANCE FROM 'app'@'far':3306 IDENTIFIED BY '«»'
-- mysql
START REPLICA USER='app' PASSWORD='«»'
-- mysql
CREATE SERVER s FOREIGN DATA WRAPPER mysql OPTIONS (USER 'app', PASSWORD '«»')
-- mysql
SELECT ENCODE(c, '«»') FROM t
-- mysql
CREATE USER app IDENTIFIED BY `«»`
-- mysql
CREATE PIPELINE p AS LOAD DATA S3 'b/k' CONFIG '{"region": "a"}' CREDENTIALS '{"aws_secret_access_key": "«»"}' INTO TABLE t
-- mysql
INSERT INTO users (name, password) VALUES ("ann", "«»")
-- doris
LOAD LABEL l (DATA INFILE("hdfs://nn/a") INTO TABLE t) WITH BROKER b ("username" = "app", "password" = "«»")
-- oracle
SET ROLE r IDENTIFIED BY «», other IDENTIFIED BY «»
-- oracle
ALTER SYSTEM SET ENCRYPTION KEY AUTHENTICATED BY «»
-- oracle
ADMINISTER KEY MANAGEMENT EXPORT KEYS WITH SECRET «» TO '/k' IDENTIFIED BY "«»"
-- oracle
CREATE PLUGGABLE DATABASE p USING '/p.xml' DECRYPT USING «»
-- oracle
COPY FROM app/«»@far INSERT t USING SELECT * FROM t
-- oracle
CREATE USER app IDENTIFIED BY"«»"
-- oracle
DEFINE pw = «»
-- hana
CREATE USER app PASSWORD «» NO FORCE_FIRST_PASSWORD_CHANGE
-- hana
CONNECT app PASSWORD «»
-- hana
CREATE REMOTE SOURCE s ADAPTER "odbc" WITH CREDENTIAL TYPE 'PASSWORD' USING 'user=app;password=«»'
-- teradata
SELECT * FROM (LOCATION='/s3/b/k' AUTHORIZATION='{"Access_ID":"«»","Access_Key":"«»"}') AS d
-- teradata
MODIFY USER app AS PASSWORD = ("«»")
-- teradata
GRANT LOGON ON ALL TO app; .LOGON app, «»
-- vertica
CONNECT TO VERTICA shop USER app PASSWORD '«»' ON 'far', 5433
-- clickhouse
SELECT * FROM mongodb('mongodb://app:«»@far/shop', 'orders', 'a Int32')
-- clickhouse
SELECT * FROM redis('far:6379', 'key', 'key String', 0, '«»')
-- clickhouse
SELECT * FROM mysql(creds, table = 't', password = '«»')
-- clickhouse
SELECT * FROM s3(creds, '«»', '«»')
-- clickhouse
SELECT * FROM s3(concat('https://b.example.com/', 'k'), '«»', '«»')
-- clickhouse
SELECT * FROM remote(concat('far', ':9000'), 'shop.t', 'app', '«»')
-- clickhouse
SELECT * FROM azureBlobStorage('https://a.blob.core.windows.net', 'c', 'k', 'a', '«»')
-- clickhouse
CREATE TABLE t (a Int32) ENGINE = Kafka SETTINGS kafka_sasl_password = '«»'
-- clickhouse
CREATE USER app IDENTIFIED WITH sha256_hash BY '«»' SALT '«»'
-- clickhouse
SELECT decrypt('aes-256-gcm', c, '«»', '«»') FROM t
-- duckdb
SELECT * FROM read_parquet('a.parquet', encryption_config = {footer_key: '«»'})
-- duckdb
SELECT * FROM read_gsheet('https://example.com/a', '«»')
-- duckdb
SELECT * FROM read_mongo('far', 'app', '«»')
-- duckdb
SET VARIABLE k = '«»'; SELECT getvariable('k')
-- duckdb
SET azure_storage_connection_string = 'AccountName=a;AccountKey=«»'
-- duckdb
ATTACH 'host=db user=app passwd=«»' AS m (TYPE mysql); ATTACH 'ducklake:postgres:password = «»' AS l
-- duckdb
COPY 't' FROM '/t.orc' CONNECTION(ACCESS_KEY_ID='«»', SECRET_ACCESS_KEY="«»")
-- databricks
COPY INTO t FROM 'abfss://c@a.dfs.core.windows.net/k' WITH (ENCRYPTION ('TYPE' = 'AWS_SSE_C', 'MASTER_KEY' = '«»
«»'))
-- databricks
CREATE CONNECTION c TYPE mysql OPTIONS (host 'db', `password` '«»', personalAccessToken '«»')
-- spark
SET spark.sql.catalog.c.credential=«»:«»
-- spark
SET `fs.s3a.secret.key`=«»
-- spark
SET fs.azure.sas.c.a.blob.core.windows.net=sv=2020&sig=«»
-- spark
SET kafka.sasl.jaas.config=Login required username="app" password="«»"
-- spark
CREATE TABLE t USING snowflake OPTIONS (sfPassword "«»", pem_private_key "«»")
-- hive
!connect jdbc:hive2://far:10000 app «»
-- trino
SET SESSION c.extra = '«»'
-- trino
SELECT * FROM TABLE(c.system.read('t', '«»'))
-- mysql
INSERT INTO t PARTITION (p1) VALUES (1, AES_ENCRYPT('a', '«»'))
-- hive
INSERT INTO t PARTITION (d = lookup('«»')) SELECT a FROM s
-- hive
SELECT TRANSFORM(a) USING 'sign.py --salt «»' AS b FROM t
-- hive
CREATE TABLE t ROW FORMAT SERDE 'a.B' WITH SERDEPROPERTIES ('es.net.http.auth.pass' = '«»', "mongo.uri" = "mongodb://a:«»@far/d")
-- hive
SET mapred.env=LOGIN=«hex»
-- postgres
SELECT * FROM t PIVOT (sum(a) FOR b IN ('x')) p JOIN LATERAL lookup('«»') l ON true
-- postgres
WITH k AS (SELECT '«»'::text AS v) SELECT pgp_sym_decrypt(c, k.v) FROM t, k
-- postgres
SELECT digest(a || '«»', 'sha256') FROM t
-- postgres
SELECT "sign"('«»'), public . sign ('«»'), sign/* it */('«»')
-- postgres
SELECT sign(CASE WHEN a THEN '«»' ELSE '«»' END)
-- postgres
SELECT sign(CAST('«»' AS text), ARRAY['«»'], ROW('«»'))
-- postgres
SELECT sign(name => 'n', path => 'p', ARRAY['«»'])
-- postgres
CALL register(role, '«»')
-- postgres
CALL register(user, '«»')
-- postgres
CALL register('user' , '«»')
-- postgres
CREATE SERVER s FOREIGN DATA WRAPPER w OPTIONS (url 'https://example.com', api_key_id '«»', host 'a', sa_key '{"a": "«»"}')
-- postgres
CREATE ROLE app PASSWORD 'md5«hex»' IN ROLE admin
-- postgres
PREPARE p AS SELECT sign($1); EXECUTE p('«»')
-- postgres
ALTER DATABASE d SET "app.jwt" TO '«»'
-- postgres
ALTER DATABASE d SET app.settings.name = 'n' SET app.jwt = '«»'
-- postgres
SELECT 1; /* unclosed ALTER ROLE r PASSWORD '«»'
-- postgres
CREATE TRIGGER g AFTER INSERT ON t EXECUTE FUNCTION http_request('https://example.com', '«»')
-- postgres
CREATE TRIGGER g AFTER UPDATE ON t FOR EACH ROW EXECUTE PROCEDURE "notify"('«»')
-- postgres
COPY (SELECT a FROM t) TO PROGRAM 'sshpass -p «» scp - far:'
-- postgres
\copy t FROM PROGRAM 'PGPASSWORD=«» psql -c x'
-- postgres
SELECT 'PGPASSWORD=«» psql', 'Bearer «»', 'x-api-key: «»'
-- postgres
SELECT E'\x27', '--', '/*'; ALTER ROLE r PASSWORD $a$«»$b$«»$a$
-- snowflake
COPY INTO @s FROM (SELECT a FROM t WHERE b = 'c') PARTITION BY ('d' || e) SIGNING = '«»'
-- snowflake
CREATE TABLE t AS SELECT a FROM @s (FILE_FORMAT => 'f', LOGIN => '«»')
-- snowflake
ALTER USER u SET RSA_PUBLIC_KEY = 'MIIB«»' MINS_TO_UNLOCK = 0
-- snowflake
CREATE NOTIFICATION INTEGRATION i TYPE = WEBHOOK WEBHOOK_URL = 'https://example.com/«»'
-- snowflake
CREATE TASK k SCHEDULE = '1 minute' CONFIG = $${"login": "«»"}$$ AS CALL p('«»')
-- bigquery
SELECT a FROM d.t WHERE b = 1; ALTER TABLE d.t SET OPTIONS (labels = [("login", "«»")])
-- bigquery
CREATE TEMP FUNCTION f(a STRING) RETURNS STRING LANGUAGE js AS r"""const k = '«»'; return k""";
-- bigquery
CREATE TEMP FUNCTION f(a STRING) RETURNS STRING LANGUAGE js AS """if (a) { return sign(a, `«»`) }""";
-- snowflake
CREATE PROCEDURE p() RETURNS STRING LANGUAGE PYTHON HANDLER = 'f' AS $$
from requests import get
k = "«»"
$$
-- tsql
UPDATE t SET a = 1 WHERE b = 2 EXEC dbo.register '«»'
-- tsql
SELECT 1
GO
sp_addlogin 'app', '«»'
-- tsql
SELECT @k = '«»'; EXEC dbo.register @k
-- tsql
INSERT INTO t EXEC('SELECT 1') AT far; EXECUTE AS LOGIN = 'app' WITH COOKIE = '«»'
-- tsql
CREATE EXTERNAL DATA SOURCE s WITH (LOCATION = 'odbc://far', CONNECTION_OPTIONS = 'UID=a;PWD=«»')
-- tsql
CREATE COLUMN ENCRYPTION KEY k WITH VALUES (COLUMN_MASTER_KEY = m, ENCRYPTED_VALUE = 0x«hex»)
-- oracle
BEGIN UTL_HTTP.SET_WALLET('file:/w', '«»'); l_key := '«»'; END;
-- oracle
BEGIN apex_web_service.make_request(p_url => 'https://example.com', p_password => '«»'); END;
-- oracle
CREATE DATABASE d USER SYS IDENTIFIED BY «» USER SYSTEM IDENTIFIED BY «»
-- oracle
create user app identified by «»;grant connect to app
-- oracle
CREATE USER app IDENTIFIED BY $«»123
-- oracle
CREATE USER app IDENTIFIED BY «»(«»
-- clickhouse
INSERT INTO t SELECT * FROM gcs('https://storage.googleapis.com/b/k', '«»', '«»') WHERE a = 'b'
-- clickhouse
SELECT * FROM icebergS3Cluster('c', 'https://b.example.com/k', '«»', '«»')
-- clickhouse
SELECT * FROM arrowFlight('far:8815', 'set', 'app', '«»')
-- clickhouse
SELECT * FROM jdbc('jdbc:mysql://far/?user=app&password=«»', 'shop', 't')
-- clickhouse
SELECT * FROM s3('https://b.example.com/k', '«»', '/«»/«»')
-- duckdb
SELECT * FROM iceberg_scan('s3://b/k', login = '«»')
-- duckdb
ATTACH 'shop' AS c (TYPE iceberg, CLIENT_ID '«»', CLIENT_SECRET '«»', ENDPOINT 'https://a:«»@example.com')
-- duckdb
CALL load_aws_credentials('«»'); FROM postgres_query('pg', 'ALTER ROLE r PASSWORD ''«»''')
-- postgres
SELECT sign_it(a, (SELECT '«»')) FROM t
-- postgres
SELECT sign_it((SELECT lower(k) FROM (VALUES ('«»')) v(k)))
-- snowflake
SET k = (SELECT '«»'); SELECT sign_it(a, $k) FROM t
-- teradata
CREATE USER app AS PERM = 0, PASSWORD = $«»
-- oracle
CREATE USER app IDENTIFIED BY $«»
-- spark
SET fs.s3a.secret.key=@«»
-- postgres
SELECT sign_it(a, '«».gz') FROM t
-- clickhouse
SELECT * FROM s3('https://lake.s3.amazonaws.com/a.csv', 'app', '«»/«».csv')
-- mysql
SELECT DECODE(ssn, '«»') FROM people
-- postgres
SELECT decode('«»', 'escape')
-- postgres
INSERT INTO shops (name, stripe_key) VALUES ('Ann', '«»')
-- postgres
UPDATE shops SET stripe_key = '«»' WHERE "mail_key" = '«»'
-- postgres
INSERT INTO shops SELECT '«»' AS stripe_key, '«»' AS salt
-- postgres
INSERT INTO options VALUES ('stripe_key', '«»')
-- duckdb
ATTACH 'postgresql://app:12/«»@db/shop' AS shop
-- duckdb
ATTACH 'postgresql://app:1234/«»@db:5432/shop' AS shop
-- mysql
CHANGE REPLICATION SOURCE TO SOURCE_HOST='db1', SOURCE_USER='repl', SOURCE_PASSWORD='«»' FOR CHANNEL 'a'
-- mysql
START GROUP_REPLICATION USER='repl', PASSWORD='«»', DEFAULT_AUTH='plugin'
-- mysql
CLONE INSTANCE FROM 'donor'@'db1':3306 IDENTIFIED BY '«»'
-- mysql
ALTER USER app IDENTIFIED BY '«»' REPLACE '«»' RETAIN CURRENT PASSWORD
-- mysql
SELECT CAST(AES_DECRYPT(ssn, UNHEX(SHA2('«»', 512))) AS CHAR) FROM people
-- mysql
SELECT ENCODE(ssn, '«»') FROM people
-- mysql
SELECT keyring_key_store('k1', 'AES', '«»')
-- mysql
SET @k = '«»'; SELECT AES_DECRYPT(ssn, @k) FROM people
-- postgres
ALTER SUBSCRIPTION s CONNECTION 'host=db user=rep password=«» dbname=shop'
-- postgres
ALTER USER MAPPING FOR app SERVER remote OPTIONS (SET password '«»')
-- postgres
SELECT dblink_connect_u('c', 'postgresql://app:«»@db/shop')
-- postgres
SELECT encode(hmac(email, '«»', 'sha256'), 'hex') FROM people
-- postgres
SELECT set_config('app.signing', '«»', false)
-- postgres
SELECT aws_s3.table_import_from_s3('t', '', '(format csv)', 'lake', 'a.csv', 'us-east-1', '«key»', '«»', '')
-- postgres
COPY t FROM PROGRAM 'curl -s -H "X-Auth: «»" https://api.example.com/a.csv'
-- postgres
SELECT vault.create_secret('«»', 'billing')
-- postgres
SELECT net.http_post(url := 'https://api.example.com/a', headers := '{"X-Signature": "«»"}'::jsonb)
-- postgres
SELECT azure_storage.account_add('lake', '«»')
-- postgres
ALTER SYSTEM SET primary_conninfo = 'host=db password=''«»'''
-- snowflake
CREATE API INTEGRATION i API_PROVIDER = aws_api_gateway API_KEY = '«»' API_ALLOWED_PREFIXES = ('https://api.example.com/') ENABLED = TRUE
-- snowflake
CREATE SECRET s TYPE = GENERIC_STRING SECRET_STRING = $$«»$$
-- snowflake
CREATE SECURITY INTEGRATION i TYPE = API_AUTHENTICATION OAUTH_CLIENT_ID = 'app' OAUTH_CLIENT_SECRET = '«»'
-- snowflake
COPY INTO 's3://lake/out/' FROM t ENCRYPTION = (TYPE = 'AWS_CSE' MASTER_KEY = '«»')
-- snowflake
SELECT DECRYPT_RAW(c, TO_BINARY('«hex»', 'HEX'), iv) FROM t
-- snowflake
CREATE MANAGED ACCOUNT r ADMIN_NAME = boss, ADMIN_PASSWORD = «», TYPE = READER
-- snowflake
CREATE CATALOG INTEGRATION c CATALOG_SOURCE = ICEBERG_REST REST_AUTHENTICATION = (TYPE = BEARER BEARER_TOKEN = '«»')
-- redshift
COPY t FROM 's3://lake/a' IAM_ROLE default MASTER_SYMMETRIC_KEY '«»' ENCRYPTED
-- redshift
CREATE LIBRARY l LANGUAGE plpythonu FROM 's3://lake/l.zip' WITH CREDENTIALS AS 'aws_access_key_id=«key»;aws_secret_access_key=«»'
-- redshift
CREATE IDENTITY PROVIDER p TYPE azure NAMESPACE 'aad' PARAMETERS '{"issuer": "x", "client_secret": "«»"}'
-- bigquery
SELECT AEAD.DECRYPT_STRING(FROM_BASE64('«»'), c, 'aad') FROM d.t
-- bigquery
SELECT KEYS.ADD_KEY_FROM_RAW_BYTES(ks, 'AES_GCM', b'«»') FROM d.t
-- bigquery
DECLARE k BYTES DEFAULT FROM_HEX("«hex»"); SELECT DETERMINISTIC_ENCRYPT(k, c, '') FROM d.t
-- tsql
OPEN SYMMETRIC KEY k DECRYPTION BY CERTIFICATE c WITH PASSWORD = N'«»'
-- tsql
CREATE SYMMETRIC KEY k WITH KEY_SOURCE = '«»', ALGORITHM = AES_256, IDENTITY_VALUE = '«»' ENCRYPTION BY CERTIFICATE c
-- tsql
EXEC sp_setapprole 'sales', '«»'
-- tsql
SELECT * FROM OPENROWSET('Microsoft.Jet.OLEDB.4.0', 'C:\data\shop.mdb'; 'admin'; '«»', Customers)
-- tsql
EXEC sp_invoke_external_rest_endpoint @url = N'https://f.example.com/api/a?code=«»', @headers = N'{"x-functions-key":"«»"}'
-- tsql
EXEC xp_cmdshell 'net use Z: \\files\share «» /user:corp\etl'
-- tsql
SELECT HASHBYTES('SHA2_256', CONCAT(email, '«»')) FROM people
-- oracle
ADMINISTER KEY MANAGEMENT EXPORT KEYS WITH SECRET "«»" TO '/tmp/k.p12' IDENTIFIED BY «»
-- oracle
BEGIN DBMS_CLOUD.CREATE_CREDENTIAL('c', 'app', '«»'); END;
-- oracle
BEGIN UTL_HTTP.SET_WALLET('file:/etc/wallet', '«»'); END;
-- oracle
CREATE PLUGGABLE DATABASE p ADMIN USER boss IDENTIFIED BY «» KEYSTORE IDENTIFIED BY «»
-- oracle
CREATE TABLE t (ssn VARCHAR2(11) ENCRYPT USING 'AES256' IDENTIFIED BY «»)
-- oracle
BEGIN UTL_SMTP.AUTH(c, 'app', '«»', UTL_SMTP.ALL_SCHEMES); END;
-- clickhouse
CREATE NAMED COLLECTION c AS access_key_id = '«key»', secret_access_key = '«»' NOT OVERRIDABLE
-- clickhouse
CREATE TABLE t (k String) ENGINE = Redis('cache:6379', 0, '«»') PRIMARY KEY k
-- clickhouse
SELECT * FROM remote('db:9000', shop.orders, 'app', '«»')
-- clickhouse
SELECT * FROM remote('db:9000', numbers(3), 'app', '«»')
-- clickhouse
SELECT * FROM url('https://api.example.com/a', CSV, 'a String', headers('X-Key' = '«»'))
-- clickhouse
BACKUP TABLE t TO S3('https://lake.s3.amazonaws.com/b', '«key»', '«»') SETTINGS password = '«»'
-- duckdb
ATTACH 'vault.db' AS v (ENCRYPTION_KEY '«»')
-- duckdb
PRAGMA add_parquet_key('k', '«»')
-- duckdb
ATTACH 'host=db user=app passwd=«» db=shop' AS m (TYPE mysql)
-- duckdb
CREATE SECRET h (TYPE http, EXTRA_HTTP_HEADERS MAP {'X-Key': '«»'})
-- sqlite
ATTACH DATABASE 'vault.db' AS v KEY '«»'
-- sqlite
PRAGMA rekey = "«»"
-- spark
SET fs.azure.account.key.lake.dfs.core.windows.net=«»
-- spark
CREATE TABLE t USING kafka OPTIONS ('kafka.sasl.jaas.config' 'a.PlainLoginModule required username="app" password="«»";')
-- databricks
COPY INTO t FROM 'abfss://c@lake.dfs.core.windows.net/a' WITH (CREDENTIAL (AZURE_SAS_TOKEN = '«»')) FILEFORMAT = CSV
-- trino
CREATE CATALOG c USING postgresql WITH ("connection-url" = 'jdbc:postgresql://db/shop', "connection-password" = '«»')
-- starrocks
INSERT INTO t SELECT * FROM FILES("path" = "s3://lake/a", "azure.blob.shared_key" = "«»")
-- teradata
CREATE AUTHORIZATION a AS DEFINER TRUSTED USER '«key»' PASSWORD '«»'
-- exasol
IMPORT INTO t FROM CSV AT 'ftp://files/' USER 'app' IDENTIFIED BY '«»' FILE 'a.csv'
