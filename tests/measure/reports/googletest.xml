<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="4" failures="1" disabled="1" errors="0" time="0" timestamp="2026-12-29T03:43:03.370" name="AllTests">
  <testsuite name="A" tests="4" failures="1" disabled="1" skipped="1" errors="0" time="0" timestamp="2026-12-29T03:43:03.370">
    <testcase name="ok" file="t.cc" line="2" status="run" result="completed" time="0" timestamp="2026-12-29T03:43:03.370" classname="A" />
    <testcase name="bad" file="t.cc" line="3" status="run" result="completed" time="0" timestamp="2026-12-29T03:43:03.370" classname="A">
      <failure message="t.cc:3&#x0A;Failed" type=""><![CDATA[t.cc:3
Failed]]></failure>
    </testcase>
    <testcase name="DISABLED_off" file="t.cc" line="4" status="notrun" result="suppressed" time="0" timestamp="1970-01-01T00:00:00.000" classname="A" />
    <testcase name="skip" file="t.cc" line="5" status="run" result="skipped" time="0" timestamp="2026-12-29T03:43:03.370" classname="A">
      <skipped message="t.cc:5&#x0A;"><![CDATA[t.cc:5
]]></skipped>
    </testcase>
  </testsuite>
</testsuites>
