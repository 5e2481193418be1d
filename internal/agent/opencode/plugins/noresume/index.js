// All of a person's OpenCode servers share one database. When their background
// service starts, it resumes each session and each background subagent that is
// marked there as working: one that a crash cut short, and even one that this
// server is running at that moment. So this server writes no such marks.
//
// OpenCode has no setting for that. A temporary trigger belongs to one
// connection and leaves the database's schema as it is.
import { Database } from "bun:sqlite"

function dropMarks(db) {
  db.run("SELECT time_suspended FROM session_v2 LIMIT 0") // a trigger's own columns are not checked until it fires
  db.run(`CREATE TEMP TRIGGER IF NOT EXISTS magi_session BEFORE UPDATE OF time_suspended ON main.session_v2
    WHEN NEW.time_suspended IS NOT NULL BEGIN SELECT RAISE(IGNORE); END`)
  db.run("CREATE TEMP TRIGGER IF NOT EXISTS magi_job BEFORE INSERT ON main.job BEGIN SELECT RAISE(IGNORE); END")
}

export default {
  id: "magi.noresume",
  async setup(context) {
    // The server's connection shows itself when it runs a query. In a
    // transaction, the triggers could be rolled back with it.
    const query = Database.prototype.query
    let failure = new Error("its database was not found")
    Database.prototype.query = function (...args) {
      if (failure && !this.inTransaction) {
        try {
          dropMarks(this)
          failure = undefined
        } catch (error) {
          failure = error
        }
      }
      return query.apply(this, args)
    }
    try {
      await context.storage.get("any")
    } finally {
      Database.prototype.query = query
    }
    if (failure) throw failure
  },
}
