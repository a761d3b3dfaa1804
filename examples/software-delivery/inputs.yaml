goal: Stop sendWithRetry from waiting longer than maxDelay between attempts.
diff: [change.diff]
sources: [src/retry.js, src/upload.js]
incidents: [incidents.jsonl]
