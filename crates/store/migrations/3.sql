-- Released migrations are never edited.

-- The ID that a provider gave to the response of a call through the gateway.
CREATE TABLE cuecard_responses (
  id TEXT NOT NULL PRIMARY KEY,
  call TEXT NOT NULL
);
