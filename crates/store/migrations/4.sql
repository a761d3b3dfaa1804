-- Released migrations are never edited.

-- What calls are searched by. These columns repeat a part of `detail`, and are in no export.
ALTER TABLE cuecard_calls ADD COLUMN at BIGINT NOT NULL DEFAULT 0;
ALTER TABLE cuecard_calls ADD COLUMN version TEXT NOT NULL DEFAULT '';
ALTER TABLE cuecard_calls ADD COLUMN model TEXT NOT NULL DEFAULT '';
ALTER TABLE cuecard_calls ADD COLUMN key TEXT NOT NULL DEFAULT '';
ALTER TABLE cuecard_calls ADD COLUMN error TEXT NOT NULL DEFAULT '';
CREATE INDEX cuecard_calls_by_time ON cuecard_calls (at);
CREATE INDEX cuecard_calls_by_model ON cuecard_calls (model, id);
CREATE INDEX cuecard_calls_by_key ON cuecard_calls (key, id);
CREATE INDEX cuecard_failed_calls ON cuecard_calls (id) WHERE error <> '';
CREATE INDEX cuecard_responses_by_call ON cuecard_responses (call);

-- The totals of calls for each hour and day. They outlive the calls.
CREATE TABLE cuecard_usage (
  id TEXT NOT NULL PRIMARY KEY,
  rollup TEXT NOT NULL,
  start BIGINT NOT NULL,
  detail TEXT NOT NULL
);
CREATE INDEX cuecard_usage_by_time ON cuecard_usage (rollup, start);

-- The requests and the spending that count towards the limits of API keys, until they expire.
CREATE TABLE cuecard_meters (
  name TEXT NOT NULL,
  expires_at BIGINT NOT NULL,
  amount DOUBLE PRECISION NOT NULL,
  PRIMARY KEY (name, expires_at)
);

-- The keys under which user IDs are hashed. An import may add a second one.
CREATE TABLE cuecard_unit_keys (
  key TEXT NOT NULL PRIMARY KEY,
  created_at BIGINT NOT NULL
);
