<?xml version="1.0" encoding="UTF-8"?>
<testsuite xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:noNamespaceSchemaLocation="https://maven.apache.org/surefire/maven-surefire-plugin/xsd/surefire-test-report.xsd" name="shop.FeesTest" time="0.251" tests="7" errors="0" skipped="1" failures="4">
  <testcase name="off" classname="shop.FeesTest" time="0">
    <skipped/>
  </testcase>
  <testcase name="flaky" classname="shop.FeesTest" time="0">
    <flakyFailure type="java.lang.AssertionError">
      <stackTrace>java.lang.AssertionError
	at shop.FeesTest.flaky(FeesTest.java:8)
</stackTrace>
    </flakyFailure>
  </testcase>
  <testcase name="large" classname="shop.FeesTest" time="0.012"/>
  <testcase name="wrong" classname="shop.FeesTest" time="0">
    <failure message="expected:&lt;0&gt; but was:&lt;22&gt;" type="java.lang.AssertionError"><![CDATA[java.lang.AssertionError: expected:<0> but was:<22>
	at shop.FeesTest.wrong(FeesTest.java:7)
]]></failure>
    <rerunFailure message="expected:&lt;0&gt; but was:&lt;22&gt;" type="java.lang.AssertionError">
      <stackTrace><![CDATA[java.lang.AssertionError: expected:<0> but was:<22>
	at shop.FeesTest.wrong(FeesTest.java:7)
]]></stackTrace>
    </rerunFailure>
    <rerunFailure message="expected:&lt;0&gt; but was:&lt;22&gt;" type="java.lang.AssertionError">
      <stackTrace><![CDATA[java.lang.AssertionError: expected:<0> but was:<22>
	at shop.FeesTest.wrong(FeesTest.java:7)
]]></stackTrace>
    </rerunFailure>
  </testcase>
</testsuite>