<?xml version="1.0" encoding="UTF-8"?>
<assembly xmlns="http://maven.apache.org/ASSEMBLY/2.2.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
          xsi:schemaLocation="http://maven.apache.org/ASSEMBLY/2.2.0 https://maven.apache.org/xsd/assembly-2.2.0.xsd">
  <id>library</id>
  <formats>
    <format>jar</format>
  </formats>
  <includeBaseDirectory>false</includeBaseDirectory>
  <fileSets>
    <fileSet>
      <directory>${project.build.outputDirectory}</directory>
      <outputDirectory/>
    </fileSet>
  </fileSets>
  <files>
    <file>
      <source>LICENSE</source>
      <outputDirectory>META-INF</outputDirectory>
    </file>
    <!-- install:install-file reads the coordinates and the dependencies from here. -->
    <file>
      <source>pom.xml</source>
      <outputDirectory>META-INF/maven/${project.groupId}/${project.artifactId}</outputDirectory>
    </file>
  </files>
</assembly>
