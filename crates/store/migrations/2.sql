-- Released migrations are never edited.

-- Secrets that all replicas share. In no export.
CREATE TABLE cuecard_secrets (
  name TEXT NOT NULL PRIMARY KEY,
  value TEXT NOT NULL
);

-- One row that health checks change, to find out whether writes succeed. In no export.
CREATE TABLE cuecard_health (
  checks BIGINT NOT NULL
);
INSERT INTO cuecard_health VALUES (0);
