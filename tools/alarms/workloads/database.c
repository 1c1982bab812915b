/* Fixed work for SQLite: hundreds of functions, in phases that a busy machine slows unevenly. */
#include "changes.h"

#include <sqlite3.h>
#include <stdio.h>

enum {
    ROWS = 20000,
    ROUNDS = CHANGE == UNIFORM ? 9 : 6,
    KEY_BYTES = 32,
};

static sqlite3 *database;
static volatile unsigned state;

static void require(int status)
{
    if (status != SQLITE_OK)
        abort();
}

INLINED void execute(const char *sql)
{
    require(sqlite3_exec(database, sql, NULL, NULL, NULL));
}

INLINED void scramble(unsigned value, int steps)
{
    for (int i = 0; i < steps; i++)
        value = (value ^ (value >> 13)) * 2654435761U;
    state = value;
}

CALLED void checksum(unsigned row)
{
    scramble(row, CHANGE == SLOWER_LEAF ? 260 : 100);
}

USUALLY_CALLED void sign(unsigned row)
{
    scramble(row, 80);
}

USUALLY_INLINED void bind_key(sqlite3_stmt *statement, unsigned row)
{
    char key[KEY_BYTES];
    scramble(row, 40);
    snprintf(key, sizeof key, "name-%u", row * 2654435761U);
    require(sqlite3_bind_text(statement, 1, key, -1, SQLITE_TRANSIENT));
}

CALLED void load(void)
{
    sqlite3_stmt *statement;
    execute("create table t(a integer primary key, b text); create index i on t(b); begin");
    require(sqlite3_prepare_v2(database, "insert into t(b) values(?)", -1, &statement, NULL));
    for (unsigned row = 0; row < ROWS; row++) {
        checksum(row);
        sign(row);
        bind_key(statement, row);
        sqlite3_step(statement);
        require(sqlite3_reset(statement));
        if (row % 100 == 0) {
            fill_buffer(10);
            write_log(CHANGE == SYSTEM_CALLS ? 55 : 1);
        }
    }
    require(sqlite3_finalize(statement));
    execute("commit");
}

CALLED void lookup(void)
{
    sqlite3_stmt *statement = NULL;
    for (unsigned i = 0; i < 2 * ROWS; i++) {
        if (!statement || (CHANGE == NEW_CALLEE && i % 24 == 0)) {
            require(sqlite3_finalize(statement));
            require(
                sqlite3_prepare_v2(database, "select a from t where b=?", -1, &statement, NULL));
        }
        bind_key(statement, i % ROWS);
        sqlite3_step(statement);
        require(sqlite3_reset(statement));
    }
    require(sqlite3_finalize(statement));
}

CALLED void report(void)
{
    if (CHANGE != FASTER)
        execute("select substr(b, 1, 8), count(*) from t group by 1 order by 2");
    execute("select count(*) from t where b like '%123%'");
}

int main(void)
{
    for (int round = 0; round < ROUNDS; round++) {
        require(sqlite3_open(":memory:", &database));
        load();
        lookup();
        report();
        if (CHANGE == EXTRA_CALLS)
            report();
        require(sqlite3_close(database));
    }
    return 0;
}
