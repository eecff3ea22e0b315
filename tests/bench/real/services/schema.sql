-- SPDX-License-Identifier: GPL-2.0
CREATE TABLE accounts (id int PRIMARY KEY, balance bigint NOT NULL);
INSERT INTO accounts SELECT id, 0 FROM generate_series(0, 999) AS id;

CREATE FUNCTION monotonic_ns() RETURNS bigint LANGUAGE sql
	RETURN (extract(epoch FROM clock_timestamp()) * 1e9)::bigint - :clock_offset_ns;

-- Logs its call as the other back ends do.
CREATE FUNCTION look_up(id text, slow boolean) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
	from_ns bigint := monotonic_ns();
BEGIN
	IF slow THEN
		PERFORM pg_sleep(0.01 + 0.06 * random());
	END IF;
	RAISE LOG 'id=% tid=% from_ns=% until_ns=%', id, pg_backend_pid(), from_ns, monotonic_ns();
END
$$;
