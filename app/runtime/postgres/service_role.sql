-- Makes the role that GAM serves through, which is no superuser, and gives it the tables that the
-- administrator holds from an earlier release or a restore. For psql, as the administrator, at
-- each start of the private server or of Compose. The role gets the password in PGPASSWORD.
\set ON_ERROR_STOP on
\set password ''
\getenv password PGPASSWORD
SET client_min_messages = error;

CREATE EXTENSION IF NOT EXISTS vector;
SELECT 'CREATE ROLE gam_service LOGIN' WHERE to_regrole('gam_service') IS NULL \gexec
ALTER ROLE gam_service PASSWORD :'password';
GRANT CREATE ON SCHEMA public TO gam_service;
-- Backups are the administrator's, so the rules can bind the tables' own role too.
ALTER DATABASE :"DBNAME" SET gam.force_row_security = on;

SELECT format('ALTER TABLE %I OWNER TO gam_service', tablename)
FROM pg_tables WHERE schemaname = 'public' AND tableowner = current_user \gexec
