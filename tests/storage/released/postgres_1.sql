-- {"space":"did:key:z6MktKUQ2zJVJ3vyDSyohETqcrhdaxRoTj9jKFuU6ZcYr8r5","token":"did:key:z6MktKUQ2zJVJ3vyDSyohETqcrhdaxRoTj9jKFuU6ZcYr8r5~NzgHNMzU4CMqETS_OYGRVs59geqQ-q25","hash":"58831986bf022035197bd05d44de7eb9b1f5a6cac36994a862a7164c5ead0b41"}

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA postern;
CREATE FUNCTION postern.digest_of(key text) RETURNS bytea
    LANGUAGE sql STABLE
    RETURN sha256(convert_to(key, 'UTF8'::name));
CREATE FUNCTION postern.fence(member text) RETURNS boolean
    LANGUAGE plpgsql
    AS $$ BEGIN
    PERFORM FROM members WHERE id = member FOR KEY SHARE;
    IF FOUND THEN RETURN true; END IF;
    RAISE 'This server has lost its lease' USING ERRCODE = 'PN001';
  END $$;
CREATE FUNCTION postern.is_member(member text) RETURNS boolean
    LANGUAGE plpgsql STABLE
    AS $$ BEGIN
    IF EXISTS (SELECT FROM members WHERE id = member) THEN RETURN true; END IF;
    RAISE 'This server has lost its lease' USING ERRCODE = 'PN001';
  END $$;
CREATE FUNCTION postern.renew(member text, lease interval, known integer) RETURNS json
    LANGUAGE plpgsql
    AS $$
  DECLARE share integer;
  BEGIN
    PERFORM pg_advisory_xact_lock(1349743618);
    PERFORM fence(member);
    UPDATE members SET expires = clock_timestamp() + lease WHERE id = member;
    DELETE FROM members WHERE id IN (SELECT id FROM members WHERE expires < clock_timestamp() FOR UPDATE SKIP LOCKED);
    SELECT ceil(256.0 / count(*)) INTO share FROM members;
    UPDATE slots SET owner = member, term = term + 1 WHERE slot IN (
      SELECT slot FROM slots WHERE owner IS NULL ORDER BY slot
      LIMIT greatest(0, share - (SELECT count(*) FROM slots WHERE owner = member))
    );
    RETURN json_build_object(
      'share', share, 'era', (SELECT era FROM server), 'disablings', (SELECT disablings FROM server),
      'disabled', (SELECT (SELECT coalesce(json_agg(principal), '[]') FROM disabled) FROM server WHERE disablings <> known),
      'peers', (SELECT json_agg(url ORDER BY url) FROM members),
      'claims', (SELECT coalesce(json_agg(json_build_array(slot, term) ORDER BY slot), '[]') FROM slots WHERE owner = member)
    );
  END $$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE postern.access_log (
    "position" bigint NOT NULL,
    space text NOT NULL COLLATE pg_catalog."C",
    grantee text NOT NULL COLLATE pg_catalog."C",
    level text,
    cause text NOT NULL,
    by text,
    at bigint,
    until bigint
);
CREATE SEQUENCE postern.access_log_position_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE postern.access_log_position_seq OWNED BY postern.access_log."position";
CREATE TABLE postern.blobs (
    space text NOT NULL COLLATE pg_catalog."C",
    hash text NOT NULL COLLATE pg_catalog."C",
    upload text NOT NULL,
    size bigint NOT NULL
);
CREATE TABLE postern.chunks (
    upload text NOT NULL,
    "position" integer NOT NULL,
    bytes bytea NOT NULL,
    written timestamp with time zone DEFAULT now() NOT NULL
);
ALTER TABLE ONLY postern.chunks ALTER COLUMN bytes SET STORAGE EXTERNAL;
CREATE TABLE postern.creators (
    creator text NOT NULL COLLATE pg_catalog."C",
    spaces integer NOT NULL
);
CREATE TABLE postern.disabled (
    principal text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE postern.documents (
    space text NOT NULL COLLATE pg_catalog."C",
    key text COLLATE pg_catalog."C",
    digest bytea NOT NULL,
    version text NOT NULL,
    size integer NOT NULL,
    bytes integer NOT NULL,
    value text,
    tail text DEFAULT ''::text NOT NULL,
    session text COLLATE pg_catalog."C"
)
WITH (fillfactor='70');
CREATE TABLE postern.dues (
    space text NOT NULL COLLATE pg_catalog."C",
    slot integer NOT NULL,
    due bigint NOT NULL
);
CREATE TABLE postern.entries (
    name text NOT NULL COLLATE pg_catalog."C",
    item text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE postern.marks (
    space text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    slot integer NOT NULL,
    era integer NOT NULL,
    mark text NOT NULL
)
WITH (fillfactor='70');
CREATE TABLE postern.members (
    id text NOT NULL,
    url text NOT NULL,
    expires timestamp with time zone NOT NULL
);
CREATE TABLE postern.memberships (
    grantee text NOT NULL COLLATE pg_catalog."C",
    space text NOT NULL COLLATE pg_catalog."C",
    level text NOT NULL
);
CREATE TABLE postern.server (
    format integer NOT NULL,
    audience text NOT NULL,
    secret text NOT NULL,
    era integer NOT NULL,
    era_started double precision NOT NULL,
    generation text DEFAULT ''::text NOT NULL,
    unconfirmed integer DEFAULT 0 NOT NULL,
    disablings integer DEFAULT 0 NOT NULL,
    served integer DEFAULT 0 NOT NULL
);
CREATE TABLE postern.slots (
    slot integer NOT NULL,
    owner text,
    term integer DEFAULT 0 NOT NULL
);
CREATE TABLE postern.spaces (
    space text NOT NULL COLLATE pg_catalog."C",
    bytes bigint NOT NULL
);
ALTER TABLE ONLY postern.access_log ALTER COLUMN "position" SET DEFAULT nextval('postern.access_log_position_seq'::regclass);
INSERT INTO postern.access_log VALUES (1, 'did:key:z6MktKUQ2zJVJ3vyDSyohETqcrhdaxRoTj9jKFuU6ZcYr8r5', 'did:key:z6Mktqe4c7rH3PWoWEHUzKtvDHCtDUsVf9JkZRA7nZh9i2FD', 'OWNER', 'creation', 'did:key:z6Mktqe4c7rH3PWoWEHUzKtvDHCtDUsVf9JkZRA7nZh9i2FD', 1798940728226, NULL);
INSERT INTO postern.access_log VALUES (2, 'did:key:z6MktKUQ2zJVJ3vyDSyohETqcrhdaxRoTj9jKFuU6ZcYr8r5', 'did:key:z6MkvPTaZYNbzR5NikCAA1XcZM3MX54YEXSKGC73bgGjUqfR', 'WRITE', 'creation', 'did:key:z6Mktqe4c7rH3PWoWEHUzKtvDHCtDUsVf9JkZRA7nZh9i2FD', 1798940728226, NULL);
INSERT INTO postern.access_log VALUES (3, 'did:key:z6MktKUQ2zJVJ3vyDSyohETqcrhdaxRoTj9jKFuU6ZcYr8r5', 'did:key:z6MkoyuAVZapAWCYdn3TWY1LqtM2R4mZSKv2HYMWSzGip6mD', 'READ', 'creation', 'did:key:z6Mktqe4c7rH3PWoWEHUzKtvDHCtDUsVf9JkZRA7nZh9i2FD', 1798940728226, NULL);
INSERT INTO postern.access_log VALUES (4, 'did:key:z6MktKUQ2zJVJ3vyDSyohETqcrhdaxRoTj9jKFuU6ZcYr8r5', 'did:key:z6Mkh4JmN9ET5rUMyrZu4zwwBy7RQXUcREd7L2Q5K8Y4HPs3', 'READ', 'change', 'did:key:z6Mktqe4c7rH3PWoWEHUzKtvDHCtDUsVf9JkZRA7nZh9i2FD', 1798940728263, 7258118400000);
INSERT INTO postern.access_log VALUES (5, 'did:key:z6MktKUQ2zJVJ3vyDSyohETqcrhdaxRoTj9jKFuU6ZcYr8r5', 'did:key:z6MkoyuAVZapAWCYdn3TWY1LqtM2R4mZSKv2HYMWSzGip6mD', NULL, 'change', 'did:key:z6Mktqe4c7rH3PWoWEHUzKtvDHCtDUsVf9JkZRA7nZh9i2FD', 1798940728857, NULL);
INSERT INTO postern.blobs VALUES ('did:key:z6MktKUQ2zJVJ3vyDSyohETqcrhdaxRoTj9jKFuU6ZcYr8r5', '58831986bf022035197bd05d44de7eb9b1f5a6cac36994a862a7164c5ead0b41', 'dl7w729LY0Zne38K', 12);
INSERT INTO postern.chunks VALUES ('dl7w729LY0Zne38K', 0, '\x6120736d616c6c2066696c65', '2027-01-03 01:45:28.512939+00');
INSERT INTO postern.creators VALUES ('did:key:z6Mktqe4c7rH3PWoWEHUzKtvDHCtDUsVf9JkZRA7nZh9i2FD', 1);
INSERT INTO postern.documents VALUES ('did:key:z6MktKUQ2zJVJ3vyDSyohETqcrhdaxRoTj9jKFuU6ZcYr8r5', '":item:tasks/0hpo5ymc8lcDCjY5SzoZSJy"', '\x5656ba3b06647ec5eb77904ce14486660fa3f8cb70a070ad4eab6609fba7bd33', 'P67hVHfk.5', 24, 59, '{"title":"Wax","due":3}', '', NULL);
INSERT INTO postern.documents VALUES ('did:key:z6MktKUQ2zJVJ3vyDSyohETqcrhdaxRoTj9jKFuU6ZcYr8r5', '":item:tasks/0hpo5ymcerk0B-SvjVtr-II"', '\x1f12b8f56b857d055f433268563dea39e5cb2b0c838cc917cf4676e71d843393', 'P67hVHfk.6', 25, 60, '{"title":"Sand","due":1}', '', NULL);
INSERT INTO postern.documents VALUES ('did:key:z6MktKUQ2zJVJ3vyDSyohETqcrhdaxRoTj9jKFuU6ZcYr8r5', '":item:tasks/0hpo5ymcje80Vsj8pTDqy0Z"', '\x6fffe2bbc9a5404cd31b2143ac08d006392846dea8975eec05a4a55551d14703', 'P67hVHfk.7', 26, 61, '{"title":"Paint","due":2}', '', NULL);
INSERT INTO postern.documents VALUES ('did:key:z6MktKUQ2zJVJ3vyDSyohETqcrhdaxRoTj9jKFuU6ZcYr8r5', '"did:key:z6MkvPTaZYNbzR5NikCAA1XcZM3MX54YEXSKGC73bgGjUqfR user:mine😀"', '\x367a37416dee201289edd84a4260087cef1f4e2d5841d37ff03b1606f26ae792', 'P67hVHfk.8', 7, 75, '"Bob''s"', '', NULL);
INSERT INTO postern.documents VALUES ('did:key:z6MktKUQ2zJVJ3vyDSyohETqcrhdaxRoTj9jKFuU6ZcYr8r5', '"@did:key:z6MkvPTaZYNbzR5NikCAA1XcZM3MX54YEXSKGC73bgGjUqfR _lEffx2aYXNpeDNV session:draft"', '\x902a86cbe3cb295ee180e6b31f8634165f2f34cf72d799f59fa7556aa59ff320', 'P67hVHfk.9', 8, 96, '"unsent"', '', 'did:key:z6MkvPTaZYNbzR5NikCAA1XcZM3MX54YEXSKGC73bgGjUqfR _lEffx2aYXNpeDNV');
INSERT INTO postern.documents VALUES ('did:key:z6MktKUQ2zJVJ3vyDSyohETqcrhdaxRoTj9jKFuU6ZcYr8r5', '":note"', '\x151366eca455d1ef61c28ecf484db34fb039b566128356f856892d67713c77c1', 'cV0xIfyq.1', 48, 53, '{"title":"é\u0000😀","lines":["one"]}', ',[["push",["lines"],["two"]]]', NULL);
INSERT INTO postern.documents VALUES ('did:key:z6MktKUQ2zJVJ3vyDSyohETqcrhdaxRoTj9jKFuU6ZcYr8r5', '"did:key:z6Mktqe4c7rH3PWoWEHUzKtvDHCtDUsVf9JkZRA7nZh9i2FD user:mine😀"', '\x9f3ef8fb8dbd4772f63b8221eb14f98e66e719c29706af6064500c00c985204d', 'cV0xIfyq.3', 9, 77, '"Alice''s"', '', NULL);
INSERT INTO postern.documents VALUES ('did:key:z6MktKUQ2zJVJ3vyDSyohETqcrhdaxRoTj9jKFuU6ZcYr8r5', '"!terms"', '\x21bb1bc9e0b7e598da19c6d6dd44badea4f7e5791fa43d1aca5201ca6852c775', 'cV0xIfyq.4', 428, 434, NULL, ',[["set",["endings","did:key:z6Mkh4JmN9ET5rUMyrZu4zwwBy7RQXUcREd7L2Q5K8Y4HPs3"],{"at":7258118400000}]],[["set",["invites","5a284afcc993511463306a9f3fd131b2e4a07406d8a1c183e8a73344e3504e95"],{"level":"WRITE","uses":1,"expires":7258118400000,"by":"did:key:z6Mktqe4c7rH3PWoWEHUzKtvDHCtDUsVf9JkZRA7nZh9i2FD","at":1798940728489,"number":0,"used":0,"accepted":{}}],["set",["made"],1]],[["set",["lowered","did:key:z6MkoyuAVZapAWCYdn3TWY1LqtM2R4mZSKv2HYMWSzGip6mD"],1]]', NULL);
INSERT INTO postern.documents VALUES ('did:key:z6MktKUQ2zJVJ3vyDSyohETqcrhdaxRoTj9jKFuU6ZcYr8r5', '":of:did:key:z6MktKUQ2zJVJ3vyDSyohETqcrhdaxRoTj9jKFuU6ZcYr8r5"', '\xb8e7b4ddd8a6b301cb016aa1bf96ba0ed561d14ebffe23fe43c853cd86313b85', 'cV0xIfyq.4', 202, 262, '{"did:key:z6Mktqe4c7rH3PWoWEHUzKtvDHCtDUsVf9JkZRA7nZh9i2FD":"OWNER","did:key:z6MkvPTaZYNbzR5NikCAA1XcZM3MX54YEXSKGC73bgGjUqfR":"WRITE","did:key:z6MkoyuAVZapAWCYdn3TWY1LqtM2R4mZSKv2HYMWSzGip6mD":"READ"}', ',[["set",["did:key:z6Mkh4JmN9ET5rUMyrZu4zwwBy7RQXUcREd7L2Q5K8Y4HPs3"],"READ"]],[["delete",["did:key:z6MkoyuAVZapAWCYdn3TWY1LqtM2R4mZSKv2HYMWSzGip6mD"]]]', NULL);
INSERT INTO postern.dues VALUES ('did:key:z6MktKUQ2zJVJ3vyDSyohETqcrhdaxRoTj9jKFuU6ZcYr8r5', 48, 7258118400000);
INSERT INTO postern.entries VALUES ('lBPVt8IZ1uf9Jdj7eEN0w95kvc-VHmaq', '"0hpo5ymc8lcDCjY5SzoZSJy"', '40hpo5ymc8lcDCjY5SzoZSJy!');
INSERT INTO postern.entries VALUES ('lBPVt8IZ1uf9Jdj7eEN0w95kvc-VHmaq', '"0hpo5ymcerk0B-SvjVtr-II"', '40hpo5ymcerk0B-SvjVtr-II!');
INSERT INTO postern.entries VALUES ('lBPVt8IZ1uf9Jdj7eEN0w95kvc-VHmaq', '"0hpo5ymcje80Vsj8pTDqy0Z"', '40hpo5ymcje80Vsj8pTDqy0Z!');
INSERT INTO postern.marks VALUES ('did:key:z6MktKUQ2zJVJ3vyDSyohETqcrhdaxRoTj9jKFuU6ZcYr8r5', 'did:key:z6MkvPTaZYNbzR5NikCAA1XcZM3MX54YEXSKGC73bgGjUqfR _lEffx2aYXNpeDNV', 48, 0, '{"n":2,"era":0,"lastFailed":0,"failures":[]}');
INSERT INTO postern.marks VALUES ('did:key:z6MktKUQ2zJVJ3vyDSyohETqcrhdaxRoTj9jKFuU6ZcYr8r5', 'did:key:z6Mktqe4c7rH3PWoWEHUzKtvDHCtDUsVf9JkZRA7nZh9i2FD 1erPAaFA4Tvkqbyv', 48, 0, '{"n":7,"era":0,"lastFailed":0,"failures":[]}');
INSERT INTO postern.marks VALUES ('did:key:z6MktKUQ2zJVJ3vyDSyohETqcrhdaxRoTj9jKFuU6ZcYr8r5', 'did:key:z6Mktqe4c7rH3PWoWEHUzKtvDHCtDUsVf9JkZRA7nZh9i2FD -TlZv1BCdJTAIQ4v', 48, 0, '{"n":4,"era":0,"lastFailed":0,"failures":[]}');
INSERT INTO postern.members VALUES ('csSSfaXJ7zhgFU53', 'http://127.0.0.1:40269', '2027-01-03 01:45:31.63934+00');
INSERT INTO postern.memberships VALUES ('did:key:z6Mktqe4c7rH3PWoWEHUzKtvDHCtDUsVf9JkZRA7nZh9i2FD', 'did:key:z6MktKUQ2zJVJ3vyDSyohETqcrhdaxRoTj9jKFuU6ZcYr8r5', 'OWNER');
INSERT INTO postern.memberships VALUES ('did:key:z6MkvPTaZYNbzR5NikCAA1XcZM3MX54YEXSKGC73bgGjUqfR', 'did:key:z6MktKUQ2zJVJ3vyDSyohETqcrhdaxRoTj9jKFuU6ZcYr8r5', 'WRITE');
INSERT INTO postern.memberships VALUES ('did:key:z6Mkh4JmN9ET5rUMyrZu4zwwBy7RQXUcREd7L2Q5K8Y4HPs3', 'did:key:z6MktKUQ2zJVJ3vyDSyohETqcrhdaxRoTj9jKFuU6ZcYr8r5', 'READ');
INSERT INTO postern.server VALUES (1, 'did:key:z6Mkguq4EkkJ8fAABSAUU14DXN4o6AXNkAViYWgZNt9xDvRS', 'not-a-secret', 0, 1798940727904, '', 0, 0, 0);
INSERT INTO postern.slots VALUES (184, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (116, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (87, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (51, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (70, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (190, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (176, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (169, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (92, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (180, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (236, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (22, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (156, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (197, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (135, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (227, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (173, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (149, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (73, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (103, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (42, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (189, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (239, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (161, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (121, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (117, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (88, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (188, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (125, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (113, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (40, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (240, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (43, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (196, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (120, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (15, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (226, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (210, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (48, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (187, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (57, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (81, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (61, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (19, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (244, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (160, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (242, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (251, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (204, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (104, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (5, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (171, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (91, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (179, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (54, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (29, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (4, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (181, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (96, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (201, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (10, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (105, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (35, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (107, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (6, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (233, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (220, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (86, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (93, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (89, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (219, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (252, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (241, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (175, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (31, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (50, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (253, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (14, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (231, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (66, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (109, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (155, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (13, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (133, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (195, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (2, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (199, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (246, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (75, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (128, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (243, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (166, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (142, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (152, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (230, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (7, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (222, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (38, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (193, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (254, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (164, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (78, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (217, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (159, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (250, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (186, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (47, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (177, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (20, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (182, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (1, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (76, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (106, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (18, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (110, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (178, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (145, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (129, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (27, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (143, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (203, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (58, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (228, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (8, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (71, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (229, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (68, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (146, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (80, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (52, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (162, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (132, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (84, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (170, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (192, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (237, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (101, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (69, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (115, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (114, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (60, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (97, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (238, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (112, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (108, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (59, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (65, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (127, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (124, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (98, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (200, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (44, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (11, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (235, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (82, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (119, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (153, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (147, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (214, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (202, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (9, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (79, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (26, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (85, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (72, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (95, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (232, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (77, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (172, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (30, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (21, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (131, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (3, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (198, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (17, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (212, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (37, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (28, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (249, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (255, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (165, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (56, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (151, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (209, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (74, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (225, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (138, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (34, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (0, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (245, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (205, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (83, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (67, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (63, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (90, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (216, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (174, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (45, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (213, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (134, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (144, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (39, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (168, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (163, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (223, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (36, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (221, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (102, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (167, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (158, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (118, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (111, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (16, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (207, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (62, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (123, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (126, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (194, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (99, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (41, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (206, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (46, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (224, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (157, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (53, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (32, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (247, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (183, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (100, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (136, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (150, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (140, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (139, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (12, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (248, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (137, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (208, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (24, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (191, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (25, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (141, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (122, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (94, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (218, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (154, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (234, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (49, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (211, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (33, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (185, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (64, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (215, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (55, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (148, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (130, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.slots VALUES (23, 'csSSfaXJ7zhgFU53', 2);
INSERT INTO postern.spaces VALUES ('did:key:z6MktKUQ2zJVJ3vyDSyohETqcrhdaxRoTj9jKFuU6ZcYr8r5', 1445);
SELECT pg_catalog.setval('postern.access_log_position_seq', 5, true);
ALTER TABLE ONLY postern.access_log
    ADD CONSTRAINT access_log_pkey PRIMARY KEY ("position");
ALTER TABLE ONLY postern.blobs
    ADD CONSTRAINT blobs_pkey PRIMARY KEY (space, hash);
ALTER TABLE ONLY postern.blobs
    ADD CONSTRAINT blobs_upload_key UNIQUE (upload);
ALTER TABLE ONLY postern.chunks
    ADD CONSTRAINT chunks_pkey PRIMARY KEY (upload, "position");
ALTER TABLE ONLY postern.creators
    ADD CONSTRAINT creators_pkey PRIMARY KEY (creator);
ALTER TABLE ONLY postern.disabled
    ADD CONSTRAINT disabled_pkey PRIMARY KEY (principal);
ALTER TABLE ONLY postern.documents
    ADD CONSTRAINT documents_pkey PRIMARY KEY (space, digest);
ALTER TABLE ONLY postern.dues
    ADD CONSTRAINT dues_pkey PRIMARY KEY (space);
ALTER TABLE ONLY postern.entries
    ADD CONSTRAINT entries_pkey PRIMARY KEY (name, item);
ALTER TABLE ONLY postern.marks
    ADD CONSTRAINT marks_pkey PRIMARY KEY (space, key);
ALTER TABLE ONLY postern.members
    ADD CONSTRAINT members_pkey PRIMARY KEY (id);
ALTER TABLE ONLY postern.memberships
    ADD CONSTRAINT memberships_pkey PRIMARY KEY (grantee, space);
ALTER TABLE ONLY postern.slots
    ADD CONSTRAINT slots_pkey PRIMARY KEY (slot);
ALTER TABLE ONLY postern.spaces
    ADD CONSTRAINT spaces_pkey PRIMARY KEY (space);
CREATE INDEX access_log_grantee_position_idx ON postern.access_log USING btree (grantee, "position");
CREATE INDEX access_log_space_position_idx ON postern.access_log USING btree (space, "position");
CREATE INDEX documents_space_session_idx ON postern.documents USING btree (space, session) WHERE (session IS NOT NULL);
CREATE INDEX dues_due_idx ON postern.dues USING btree (due);
CREATE INDEX entries_name_key_idx ON postern.entries USING btree (name, key);
ALTER TABLE ONLY postern.slots
    ADD CONSTRAINT slots_owner_fkey FOREIGN KEY (owner) REFERENCES postern.members(id) ON DELETE SET NULL;
