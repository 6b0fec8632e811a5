-- {"space":"did:key:z6MkrFoNbx8yZDrwLhjKkYuixt9FCFJenVT9dadbeaHxLw3T","token":"did:key:z6MkrFoNbx8yZDrwLhjKkYuixt9FCFJenVT9dadbeaHxLw3T~GgkBLkcZawe8zo2ezwxpZdQDoUMyyT63","hash":"58831986bf022035197bd05d44de7eb9b1f5a6cac36994a862a7164c5ead0b41"}
PRAGMA application_id = 1349743726;
PRAGMA user_version = 4;
CREATE TABLE server (audience TEXT NOT NULL, era INTEGER NOT NULL, era_started REAL NOT NULL, generation TEXT NOT NULL DEFAULT '', unconfirmed INTEGER NOT NULL DEFAULT 0, served INTEGER NOT NULL DEFAULT 0) STRICT;
INSERT INTO server VALUES ('did:key:z6Mkku7AbNc9fFsuruQP79afkeMbYgHPvPLFQwngQTpVfbsW', 0, 1798940725746.0, '', 0, 0);
CREATE TABLE spaces (space TEXT PRIMARY KEY, bytes INTEGER NOT NULL) STRICT, WITHOUT ROWID;
INSERT INTO spaces VALUES ('did:key:z6MkrFoNbx8yZDrwLhjKkYuixt9FCFJenVT9dadbeaHxLw3T', 1365);
CREATE TABLE creators (creator TEXT PRIMARY KEY, spaces INTEGER NOT NULL) STRICT, WITHOUT ROWID;
INSERT INTO creators VALUES ('did:key:z6Mktqe4c7rH3PWoWEHUzKtvDHCtDUsVf9JkZRA7nZh9i2FD', 1);
CREATE TABLE documents (
    space TEXT NOT NULL, key TEXT NOT NULL, version TEXT NOT NULL, size INTEGER NOT NULL,
    value TEXT NOT NULL, UNIQUE (space, key)
  ) STRICT;
INSERT INTO documents VALUES ('did:key:z6MkrFoNbx8yZDrwLhjKkYuixt9FCFJenVT9dadbeaHxLw3T', '":of:did:key:z6MkrFoNbx8yZDrwLhjKkYuixt9FCFJenVT9dadbeaHxLw3T"', 'zI_g-scb.4', 268, '{"did:key:z6Mktqe4c7rH3PWoWEHUzKtvDHCtDUsVf9JkZRA7nZh9i2FD":"OWNER","did:key:z6MkvPTaZYNbzR5NikCAA1XcZM3MX54YEXSKGC73bgGjUqfR":"WRITE","did:key:z6MkoyuAVZapAWCYdn3TWY1LqtM2R4mZSKv2HYMWSzGip6mD":"READ","did:key:z6Mkh4JmN9ET5rUMyrZu4zwwBy7RQXUcREd7L2Q5K8Y4HPs3":"READ"}');
INSERT INTO documents VALUES ('did:key:z6MkrFoNbx8yZDrwLhjKkYuixt9FCFJenVT9dadbeaHxLw3T', '":note"', 'zI_g-scb.2', 42, '{"title":"é\u0000😀","lines":["one"]}');
INSERT INTO documents VALUES ('did:key:z6MkrFoNbx8yZDrwLhjKkYuixt9FCFJenVT9dadbeaHxLw3T', '":gone"', 'zI_g-scb.3', 6, '"soon"');
INSERT INTO documents VALUES ('did:key:z6MkrFoNbx8yZDrwLhjKkYuixt9FCFJenVT9dadbeaHxLw3T', '"!terms"', 'zI_g-scb.10', 354, '{"endings":{"did:key:z6Mkh4JmN9ET5rUMyrZu4zwwBy7RQXUcREd7L2Q5K8Y4HPs3":{"at":7258118400000}},"invites":{"c8a37de695bde5dabd175f42708d879fd906fe9defa817bdaf55ea97b6e81a4e":{"level":"WRITE","uses":1,"expires":7258118400000,"by":"did:key:z6Mktqe4c7rH3PWoWEHUzKtvDHCtDUsVf9JkZRA7nZh9i2FD","at":1798940726415,"number":0,"used":0,"accepted":{}}},"made":1}');
INSERT INTO documents VALUES ('did:key:z6MkrFoNbx8yZDrwLhjKkYuixt9FCFJenVT9dadbeaHxLw3T', '":item:tasks/0hpo5yl1dv4oixQWG4GctuU"', 'zI_g-scb.5', 24, '{"title":"Wax","due":3}');
INSERT INTO documents VALUES ('did:key:z6MkrFoNbx8yZDrwLhjKkYuixt9FCFJenVT9dadbeaHxLw3T', '":item:tasks/0hpo5yl1mcoNjbPvTWaOluF"', 'zI_g-scb.6', 25, '{"title":"Sand","due":1}');
INSERT INTO documents VALUES ('did:key:z6MkrFoNbx8yZDrwLhjKkYuixt9FCFJenVT9dadbeaHxLw3T', '":item:tasks/0hpo5yl1vm0_U0TQEE1sCHH"', 'zI_g-scb.7', 26, '{"title":"Paint","due":2}');
INSERT INTO documents VALUES ('did:key:z6MkrFoNbx8yZDrwLhjKkYuixt9FCFJenVT9dadbeaHxLw3T', '"did:key:z6MkvPTaZYNbzR5NikCAA1XcZM3MX54YEXSKGC73bgGjUqfR user:mine😀"', 'zI_g-scb.8', 7, '"Bob''s"');
INSERT INTO documents VALUES ('did:key:z6MkrFoNbx8yZDrwLhjKkYuixt9FCFJenVT9dadbeaHxLw3T', '"@did:key:z6MkvPTaZYNbzR5NikCAA1XcZM3MX54YEXSKGC73bgGjUqfR 6_vL5KwacUd1l9Ae session:draft"', 'zI_g-scb.9', 8, '"unsent"');
CREATE TABLE marks (
    space TEXT NOT NULL, key TEXT NOT NULL, era INTEGER NOT NULL, mark TEXT NOT NULL,
    PRIMARY KEY (space, key)
  ) STRICT, WITHOUT ROWID;
INSERT INTO marks VALUES ('did:key:z6MkrFoNbx8yZDrwLhjKkYuixt9FCFJenVT9dadbeaHxLw3T', 'did:key:z6Mktqe4c7rH3PWoWEHUzKtvDHCtDUsVf9JkZRA7nZh9i2FD jJn6Xh5Bv3IyIAtg', 0, '{"n":7,"era":0,"lastFailed":0,"failures":[]}');
INSERT INTO marks VALUES ('did:key:z6MkrFoNbx8yZDrwLhjKkYuixt9FCFJenVT9dadbeaHxLw3T', 'did:key:z6MkvPTaZYNbzR5NikCAA1XcZM3MX54YEXSKGC73bgGjUqfR 6_vL5KwacUd1l9Ae', 0, '{"n":2,"era":0,"lastFailed":0,"failures":[]}');
CREATE TABLE access_log (
    position INTEGER PRIMARY KEY AUTOINCREMENT, space TEXT NOT NULL, grantee TEXT NOT NULL, level TEXT
  , cause TEXT NOT NULL DEFAULT 'change', by TEXT, at INTEGER, until INTEGER) STRICT;
INSERT INTO access_log VALUES (1, 'did:key:z6MkrFoNbx8yZDrwLhjKkYuixt9FCFJenVT9dadbeaHxLw3T', 'did:key:z6Mktqe4c7rH3PWoWEHUzKtvDHCtDUsVf9JkZRA7nZh9i2FD', 'OWNER', 'creation', 'did:key:z6Mktqe4c7rH3PWoWEHUzKtvDHCtDUsVf9JkZRA7nZh9i2FD', 1798940726028, NULL);
INSERT INTO access_log VALUES (2, 'did:key:z6MkrFoNbx8yZDrwLhjKkYuixt9FCFJenVT9dadbeaHxLw3T', 'did:key:z6MkvPTaZYNbzR5NikCAA1XcZM3MX54YEXSKGC73bgGjUqfR', 'WRITE', 'creation', 'did:key:z6Mktqe4c7rH3PWoWEHUzKtvDHCtDUsVf9JkZRA7nZh9i2FD', 1798940726028, NULL);
INSERT INTO access_log VALUES (3, 'did:key:z6MkrFoNbx8yZDrwLhjKkYuixt9FCFJenVT9dadbeaHxLw3T', 'did:key:z6MkoyuAVZapAWCYdn3TWY1LqtM2R4mZSKv2HYMWSzGip6mD', 'READ', 'creation', 'did:key:z6Mktqe4c7rH3PWoWEHUzKtvDHCtDUsVf9JkZRA7nZh9i2FD', 1798940726028, NULL);
INSERT INTO access_log VALUES (4, 'did:key:z6MkrFoNbx8yZDrwLhjKkYuixt9FCFJenVT9dadbeaHxLw3T', 'did:key:z6Mkh4JmN9ET5rUMyrZu4zwwBy7RQXUcREd7L2Q5K8Y4HPs3', 'READ', 'change', 'did:key:z6Mktqe4c7rH3PWoWEHUzKtvDHCtDUsVf9JkZRA7nZh9i2FD', 1798940726076, 7258118400000);
INSERT INTO access_log VALUES (5, 'did:key:z6MkrFoNbx8yZDrwLhjKkYuixt9FCFJenVT9dadbeaHxLw3T', 'did:key:z6MkoyuAVZapAWCYdn3TWY1LqtM2R4mZSKv2HYMWSzGip6mD', NULL, 'change', 'did:key:z6Mktqe4c7rH3PWoWEHUzKtvDHCtDUsVf9JkZRA7nZh9i2FD', 1798940726766, NULL);
CREATE INDEX access_by_grantee ON access_log (grantee);
CREATE TABLE blobs (
    space TEXT NOT NULL, hash TEXT NOT NULL, upload TEXT NOT NULL, size INTEGER NOT NULL,
    PRIMARY KEY (space, hash)
  ) STRICT, WITHOUT ROWID;
INSERT INTO blobs VALUES ('did:key:z6MkrFoNbx8yZDrwLhjKkYuixt9FCFJenVT9dadbeaHxLw3T', '58831986bf022035197bd05d44de7eb9b1f5a6cac36994a862a7164c5ead0b41', 'JtUBkrMjWgzVRloh', 12);
CREATE TABLE chunks (
    upload TEXT NOT NULL, position INTEGER NOT NULL, bytes BLOB NOT NULL, UNIQUE (upload, position)
  ) STRICT;
INSERT INTO chunks VALUES ('JtUBkrMjWgzVRloh', 0, X'6120736D616C6C2066696C65');
CREATE TABLE journal (position INTEGER PRIMARY KEY, record TEXT NOT NULL) STRICT;
INSERT INTO journal VALUES (1, '[[["did:key:z6MkrFoNbx8yZDrwLhjKkYuixt9FCFJenVT9dadbeaHxLw3T",":note","BhzWQ_lj.1",48,[["push",["lines"],["two"]]]]],[{"space":"did:key:z6MkrFoNbx8yZDrwLhjKkYuixt9FCFJenVT9dadbeaHxLw3T","key":"did:key:z6Mktqe4c7rH3PWoWEHUzKtvDHCtDUsVf9JkZRA7nZh9i2FD UAsYTyvjplSwzwQU","mark":{"n":1,"era":0,"lastFailed":0,"failures":[]}}],[{"space":"did:key:z6MkrFoNbx8yZDrwLhjKkYuixt9FCFJenVT9dadbeaHxLw3T","bytes":1371}]]');
INSERT INTO journal VALUES (2, '[[["did:key:z6MkrFoNbx8yZDrwLhjKkYuixt9FCFJenVT9dadbeaHxLw3T",":gone","",0,[["delete",[]]]]],[{"space":"did:key:z6MkrFoNbx8yZDrwLhjKkYuixt9FCFJenVT9dadbeaHxLw3T","key":"did:key:z6Mktqe4c7rH3PWoWEHUzKtvDHCtDUsVf9JkZRA7nZh9i2FD UAsYTyvjplSwzwQU","mark":{"n":2,"era":0,"lastFailed":0,"failures":[]}}],[{"space":"did:key:z6MkrFoNbx8yZDrwLhjKkYuixt9FCFJenVT9dadbeaHxLw3T","bytes":1360}]]');
INSERT INTO journal VALUES (3, '[[["did:key:z6MkrFoNbx8yZDrwLhjKkYuixt9FCFJenVT9dadbeaHxLw3T","did:key:z6Mktqe4c7rH3PWoWEHUzKtvDHCtDUsVf9JkZRA7nZh9i2FD user:mine😀","BhzWQ_lj.3",9,[["set",[],"Alice''s"]]]],[{"space":"did:key:z6MkrFoNbx8yZDrwLhjKkYuixt9FCFJenVT9dadbeaHxLw3T","key":"did:key:z6Mktqe4c7rH3PWoWEHUzKtvDHCtDUsVf9JkZRA7nZh9i2FD UAsYTyvjplSwzwQU","mark":{"n":3,"era":0,"lastFailed":0,"failures":[]}}],[{"space":"did:key:z6MkrFoNbx8yZDrwLhjKkYuixt9FCFJenVT9dadbeaHxLw3T","bytes":1437}]]');
INSERT INTO journal VALUES (4, '[[["did:key:z6MkrFoNbx8yZDrwLhjKkYuixt9FCFJenVT9dadbeaHxLw3T","!terms","BhzWQ_lj.4",428,[["set",["lowered","did:key:z6MkoyuAVZapAWCYdn3TWY1LqtM2R4mZSKv2HYMWSzGip6mD"],1]]],["did:key:z6MkrFoNbx8yZDrwLhjKkYuixt9FCFJenVT9dadbeaHxLw3T",":of:did:key:z6MkrFoNbx8yZDrwLhjKkYuixt9FCFJenVT9dadbeaHxLw3T","BhzWQ_lj.4",202,[["delete",["did:key:z6MkoyuAVZapAWCYdn3TWY1LqtM2R4mZSKv2HYMWSzGip6mD"]]]]],[{"space":"did:key:z6MkrFoNbx8yZDrwLhjKkYuixt9FCFJenVT9dadbeaHxLw3T","key":"did:key:z6Mktqe4c7rH3PWoWEHUzKtvDHCtDUsVf9JkZRA7nZh9i2FD UAsYTyvjplSwzwQU","mark":{"n":4,"era":0,"lastFailed":0,"failures":[]}}],[{"space":"did:key:z6MkrFoNbx8yZDrwLhjKkYuixt9FCFJenVT9dadbeaHxLw3T","bytes":1445}]]');
CREATE INDEX access_by_space ON access_log (space);
CREATE TABLE memberships (
    grantee TEXT NOT NULL, space TEXT NOT NULL, level TEXT NOT NULL, PRIMARY KEY (grantee, space)
  ) STRICT, WITHOUT ROWID;
INSERT INTO memberships VALUES ('did:key:z6Mkh4JmN9ET5rUMyrZu4zwwBy7RQXUcREd7L2Q5K8Y4HPs3', 'did:key:z6MkrFoNbx8yZDrwLhjKkYuixt9FCFJenVT9dadbeaHxLw3T', 'READ');
INSERT INTO memberships VALUES ('did:key:z6Mktqe4c7rH3PWoWEHUzKtvDHCtDUsVf9JkZRA7nZh9i2FD', 'did:key:z6MkrFoNbx8yZDrwLhjKkYuixt9FCFJenVT9dadbeaHxLw3T', 'OWNER');
INSERT INTO memberships VALUES ('did:key:z6MkvPTaZYNbzR5NikCAA1XcZM3MX54YEXSKGC73bgGjUqfR', 'did:key:z6MkrFoNbx8yZDrwLhjKkYuixt9FCFJenVT9dadbeaHxLw3T', 'WRITE');
CREATE TABLE dues (space TEXT PRIMARY KEY, due INTEGER NOT NULL) STRICT, WITHOUT ROWID;
INSERT INTO dues VALUES ('did:key:z6MkrFoNbx8yZDrwLhjKkYuixt9FCFJenVT9dadbeaHxLw3T', 7258118400000);
CREATE INDEX dues_in_order ON dues (due);
CREATE TABLE disabled (principal TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;
CREATE TABLE entries (name TEXT NOT NULL, item TEXT NOT NULL, key TEXT NOT NULL, PRIMARY KEY (name, item)) STRICT, WITHOUT ROWID;
INSERT INTO entries VALUES ('4r89V5MblNVNHYF2eEN0w95kvc-VHmaq', '"0hpo5yl1dv4oixQWG4GctuU"', '40hpo5yl1dv4oixQWG4GctuU!');
INSERT INTO entries VALUES ('4r89V5MblNVNHYF2eEN0w95kvc-VHmaq', '"0hpo5yl1mcoNjbPvTWaOluF"', '40hpo5yl1mcoNjbPvTWaOluF!');
INSERT INTO entries VALUES ('4r89V5MblNVNHYF2eEN0w95kvc-VHmaq', '"0hpo5yl1vm0_U0TQEE1sCHH"', '40hpo5yl1vm0_U0TQEE1sCHH!');
CREATE INDEX entries_in_order ON entries (name, key);
