-- Released migrations are never edited. Times are milliseconds since 1970, and a `detail` is JSON.

CREATE TABLE cuecard_versions (
  name TEXT NOT NULL,
  version TEXT NOT NULL,
  position BIGINT NOT NULL,
  checksum TEXT NOT NULL,
  status TEXT NOT NULL,
  detail TEXT NOT NULL,
  files TEXT NOT NULL,
  PRIMARY KEY (name, version)
);
CREATE UNIQUE INDEX cuecard_versions_in_order ON cuecard_versions (name, position);

CREATE TABLE cuecard_labels (
  name TEXT NOT NULL,
  label TEXT NOT NULL,
  version TEXT NOT NULL,
  PRIMARY KEY (name, label)
);

CREATE TABLE cuecard_events (
  position BIGINT NOT NULL PRIMARY KEY,
  name TEXT NOT NULL,
  detail TEXT NOT NULL
);
CREATE INDEX cuecard_events_by_name ON cuecard_events (name, position);

CREATE TABLE cuecard_experiments (
  id TEXT NOT NULL PRIMARY KEY,
  prompt TEXT NOT NULL,
  created_at BIGINT NOT NULL,
  stopped_at BIGINT,
  detail TEXT NOT NULL,
  state TEXT NOT NULL
);

-- A tag is the hash of the experiment and the unit.
CREATE TABLE cuecard_units (
  tag TEXT NOT NULL PRIMARY KEY,
  experiment TEXT NOT NULL,
  unit TEXT NOT NULL,
  arm BIGINT NOT NULL,
  feedbacks BIGINT NOT NULL,
  value DOUBLE PRECISION NOT NULL
);

-- The arms of an experiment, as they were at some numbers of observations.
CREATE TABLE cuecard_snapshots (
  experiment TEXT NOT NULL,
  observations BIGINT NOT NULL,
  at BIGINT NOT NULL,
  detail TEXT NOT NULL,
  PRIMARY KEY (experiment, observations)
);

CREATE TABLE cuecard_feedback (
  scope TEXT NOT NULL,
  key TEXT NOT NULL,
  subject TEXT NOT NULL,
  value DOUBLE PRECISION NOT NULL,
  at BIGINT NOT NULL,
  PRIMARY KEY (scope, key)
);

-- Later ids sort later.
CREATE TABLE cuecard_calls (
  id TEXT NOT NULL PRIMARY KEY,
  prompt TEXT NOT NULL,
  unit TEXT NOT NULL,
  detail TEXT NOT NULL
);
CREATE INDEX cuecard_calls_by_prompt ON cuecard_calls (prompt, id);
CREATE INDEX cuecard_calls_by_unit ON cuecard_calls (unit, id);

CREATE TABLE cuecard_texts (
  call TEXT NOT NULL PRIMARY KEY,
  expires_at BIGINT NOT NULL,
  detail TEXT NOT NULL
);
CREATE INDEX cuecard_texts_by_expiry ON cuecard_texts (expires_at);

CREATE TABLE cuecard_evals (
  id TEXT NOT NULL PRIMARY KEY,
  detail TEXT NOT NULL
);

CREATE TABLE cuecard_results (
  eval TEXT NOT NULL,
  position BIGINT NOT NULL,
  detail TEXT NOT NULL,
  PRIMARY KEY (eval, position)
);

CREATE TABLE cuecard_verdicts (
  baseline TEXT NOT NULL,
  candidate TEXT NOT NULL,
  suite TEXT NOT NULL,
  verdict TEXT NOT NULL,
  eval TEXT NOT NULL,
  PRIMARY KEY (baseline, candidate, suite)
);

CREATE TABLE cuecard_keys (
  hash TEXT NOT NULL PRIMARY KEY,
  detail TEXT NOT NULL
);

-- Who is signed in to the console, by the hashes of a token and of its key. In no export.
CREATE TABLE cuecard_sessions (
  hash TEXT NOT NULL PRIMARY KEY,
  key TEXT NOT NULL,
  expires_at BIGINT NOT NULL
);

-- Only a cache, and so in no export.
CREATE TABLE cuecard_replies (
  key TEXT NOT NULL PRIMARY KEY,
  expires_at BIGINT NOT NULL,
  detail TEXT NOT NULL
);
CREATE INDEX cuecard_replies_by_expiry ON cuecard_replies (expires_at);
